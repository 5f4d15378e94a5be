# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# Guests that have one of the root's kernels and its modules, and see the root itself
# at /out/root. They run steps of the script "guest".

readonly FIRMWARE_PACKAGES=(ovmf shim-signed shim-helpers-amd64-signed grub-efi-amd64-signed)
readonly MOK_PASSWORD=enrol-it

# pack_guest RELEASE: lay out what vm/run expects of a build, and print where.
pack_guest()
(
	local build base

	build=$(work_dir installed)
	base=$(root_dir)
	rm -rf "$build"
	mkdir -p "$build"/{kernel,guest/{src,usr/lib/modules}}
	cd "$build" || exit
	cp "$ROOT/boot/vmlinuz-$1" kernel/vmlinuz
	cp -a "$ROOT/usr/lib/modules/$1" guest/usr/lib/modules/
	cp "$VM/guest/init" guest/
	cp "$INSTALL/guest" guest/src/
	(cd guest && archive) | cat "$base/root.cpio" - >initramfs
	echo "$build"
)

# boot RELEASE VERSION STEP...
boot()
{
	pack_guest "$1"
	"$VM/run" --no-build --kernel installed --cpus 1 --memory 1024 --timeout 400 \
		--out "$WORK/shared" -- ./guest "${@:2}"
}

download_firmware()
{
	local package

	apt_open amd64
	private_apt get download "${FIRMWARE_PACKAGES[@]}"
	for package in *.deb; do
		dpkg-deb -x "$package" .
	done
}

# Make a machine with Secure Boot on and the usual keys, which starts Debian's signed
# shim, GRUB and kernel. Its variables last from one boot to the next.
new_secure_machine()
{
	local firmware

	firmware=$(cached "debs/firmware-$(digest <<<"${FIRMWARE_PACKAGES[*]}")" \
		   "downloading OVMF, shim and GRUB" download_firmware)
	rm -rf "$WORK/machine"
	mkdir -p "$WORK"/machine/disk/EFI/{BOOT,debian}
	cd "$WORK/machine" || return
	ln -s "$WORK/shared" out
	cp "$firmware/usr/share/OVMF/OVMF_CODE_4M.secboot.fd" code.fd
	cp "$firmware/usr/share/OVMF/OVMF_VARS_4M.ms.fd" variables.fd
	cp "$firmware/usr/lib/shim/shimx64.efi.signed" disk/EFI/BOOT/BOOTX64.EFI
	cp "$firmware/usr/lib/shim/mmx64.efi.signed" disk/EFI/BOOT/mmx64.efi
	cp "$firmware/usr/lib/grub/x86_64-efi-signed/grubx64.efi.signed" disk/EFI/BOOT/grubx64.efi
	printf '%s\n' "linux /vmlinuz ${KERNEL_OPTIONS[*]}" "initrd /initrd" boot \
		>disk/EFI/debian/grub.cfg
}

# start_secure_machine QEMU_ARGUMENT...
start_secure_machine()
{
	local cpu

	mapfile -t cpu < <(accelerator disk/vmlinuz '' multi)
	timeout --foreground -k 5 400 "${QEMU[@]}" "${cpu[@]}" -m 1024 -machine smm=on \
		-global driver=cfi.pflash01,property=secure,value=on \
		-drive if=pflash,format=raw,readonly=on,file=code.fd \
		-drive if=pflash,format=raw,file=variables.fd \
		-drive if=virtio,format=raw,readonly=on,file=fat:disk "$@"
}

# secure_boot RELEASE VERSION STEP...
secure_boot()
{
	local build files status=0

	build=$(pack_guest "$1")
	cd "$WORK/machine" || return
	rm -f main.*
	mkdir -p job
	echo "MOK_PASSWORD=$MOK_PASSWORD /src/guest ${*:2}" >job/job
	(cd job && archive) | cat "$build/initramfs" - >disk/initrd
	cp "$build/kernel/vmlinuz" disk/

	# GRUB loads the kernel and the initramfs, which are the first four arguments.
	mapfile -t -s 4 files < <(channels main)
	start_secure_machine "${files[@]}" 2>main.qemu || status=$?
	cat main.output
	judge_guest main "$status"
}

# answer PROMPT KEYS: type them once the console has shown the prompt.
answer()
{
	until grep -aqF "$1" manager.console; do
		[[ ! -e manager.stopped ]] || die "MokManager never showed '$1'"
		sleep 0.2
	done
	printf '%b' "$2"
}

answer_mok_manager()
{
	local second_item='\e[B\r'

	answer 'Press any key to perform MOK management' ' '
	answer 'Enroll MOK' "$second_item"
	answer 'View key 0' "$second_item"
	answer 'Enroll the key(s)?' "$second_item"
	answer 'Password:' "$MOK_PASSWORD\\r"
	answer 'Reboot' '\r'
}

# Boot once more, and confirm at the console the key that mokutil asked to enrol.
confirm_key()
{
	cd "$WORK/machine" || return
	: >manager.console
	answer_mok_manager | {
		trap 'touch manager.stopped' EXIT
		start_secure_machine -serial stdio >manager.console
	}
}
