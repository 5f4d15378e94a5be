// SPDX-License-Identifier: GPL-2.0-only
/*
 * Running a case: its thread, its log, its waits and its cleaning up.
 */
#include <linux/completion.h>
#include <linux/fs.h>
#include <linux/kthread.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/string.h>
#include <linux/wait.h>

#include "options.h"
#include "test.h"

#define PATIENCE		(60 * HZ)
#define PATIENCE_AFTER_FAILURE	(2 * HZ)
#define MAX_FAILURES_LOGGED	12

struct action {
	struct list_head entry;
	void (*run)(void *arg);
	void *arg;
};

static DEFINE_SPINLOCK(log_lock);
static char log_text[SZ_8K];
static size_t log_len;
static atomic_t failures;

static LIST_HEAD(stop_actions);
static LIST_HEAD(free_actions);

/* The shell's thread and the case's take turns. */
static DECLARE_COMPLETION(shell_turn);
static DECLARE_COMPLETION(case_turn);
static struct task_struct *case_thread;
static bool paused;

static DECLARE_WAIT_QUEUE_HEAD(progress_wait);
static atomic_t progress;

void note(const char *format, ...)
{
	struct va_format message = { .fmt = format };
	unsigned long flags;
	va_list args;

	va_start(args, format);
	message.va = &args;
	spin_lock_irqsave(&log_lock, flags);
	log_len += scnprintf(log_text + log_len, sizeof(log_text) - log_len, "%pV\n", &message);
	spin_unlock_irqrestore(&log_lock, flags);
	va_end(args);
}

ssize_t test_read_log(char __user *to, size_t len, loff_t *position)
{
	return simple_read_from_buffer(to, len, position, log_text, READ_ONCE(log_len));
}

bool test_failed(void)
{
	return atomic_read(&failures);
}

bool test_fail(const char *file, int line, const char *format, ...)
{
	struct va_format message = { .fmt = format };
	va_list args;

	va_start(args, format);
	message.va = &args;
	if (atomic_inc_return(&failures) <= MAX_FAILURES_LOGGED)
		note("%s:%d: %pV", kbasename(file), line, &message);
	va_end(args);
	return false;
}

bool test_true(const char *file, int line, const char *text, bool held)
{
	return held || test_fail(file, line, "expected %s", text);
}

bool test_equal(const char *file, int line, const char *text, s64 got, s64 want)
{
	return got == want || test_fail(file, line, "%s is %lld, not %lld", text, got, want);
}

bool test_at_most(const char *file, int line, const char *text, s64 got, s64 limit)
{
	return got <= limit || test_fail(file, line, "%s is %lld, over %lld", text, got, limit);
}

void *test_pointer(const char *file, int line, const char *text, void *pointer)
{
	if (IS_ERR_OR_NULL(pointer))
		require(test_fail(file, line, "%s gave %ld", text, PTR_ERR(pointer)));
	return pointer;
}

void require(bool held)
{
	if (!held && !WARN_ON(current != case_thread))
		kthread_complete_and_exit(&shell_turn, 0);
}

static void add_action(struct list_head *actions, void (*run)(void *arg), void *arg)
{
	struct action *action = kmalloc(sizeof(*action), GFP_KERNEL | __GFP_NOFAIL);

	action->run = run;
	action->arg = arg;
	list_add(&action->entry, actions);
}

static void run_actions(struct list_head *actions)
{
	struct action *action, *next;

	list_for_each_entry_safe(action, next, actions, entry) {
		action->run(action->arg);
		kfree(action);
	}
	INIT_LIST_HEAD(actions);
}

void test_on_stop(void (*action)(void *arg), void *arg)
{
	add_action(&stop_actions, action, arg);
}

void test_on_free(void (*action)(void *arg), void *arg)
{
	add_action(&free_actions, action, arg);
}

static void free_memory(void *memory)
{
	kvfree(memory);
}

/* Zeroed, and freed when the case ends. */
void *test_alloc(size_t size)
{
	void *memory = require_ptr(kvzalloc(size, GFP_KERNEL));

	test_on_free(free_memory, memory);
	return memory;
}

void test_progress(void)
{
	atomic_inc(&progress);
	wake_up_all(&progress_wait);
}

struct patience test_patience(void)
{
	return (struct patience){
		.deadline = jiffies + (test_failed() ? PATIENCE_AFTER_FAILURE : PATIENCE),
		.progress = atomic_read_acquire(&progress),
	};
}

/* Nothing announces a change in rchunk's counters, so a nap lasts one tick at most. */
bool test_nap(struct patience *patience)
{
	if (time_after(jiffies, patience->deadline))
		return false;
	wait_event_idle_timeout(progress_wait, atomic_read(&progress) != patience->progress, 1);
	patience->progress = atomic_read_acquire(&progress);
	return true;
}

void test_pause(void)
{
	require(!test_failed());
	paused = true;
	complete(&shell_turn);
	wait_for_completion_state(&case_turn, TASK_IDLE);
	require(!test_failed());
}

static int run_case(void *data)
{
	const struct test_case *test_case = data;

	test_case->run();
	if (!test_failed())
		options_expect_all_used();
	kthread_complete_and_exit(&shell_turn, 0);
}

static enum test_state wait_for_case(void)
{
	wait_for_completion_state(&shell_turn, TASK_IDLE);
	if (paused)
		return TEST_PAUSED;

	run_actions(&stop_actions);
	run_actions(&free_actions);
	return test_failed() ? TEST_FAILED : TEST_PASSED;
}

enum test_state test_start(const struct test_case *test_case)
{
	log_len = 0;
	atomic_set(&failures, 0);

	case_thread = kthread_create(run_case, (void *)test_case, "rchunk_case");
	if (IS_ERR(case_thread)) {
		fail("no thread for the case: %ld", PTR_ERR(case_thread));
		return TEST_FAILED;
	}
	wake_up_process(case_thread);
	return wait_for_case();
}

enum test_state test_resume(bool abandon)
{
	if (abandon)
		fail("abandoned while paused");
	paused = false;
	complete(&case_turn);
	return wait_for_case();
}
