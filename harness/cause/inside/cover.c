/* Which functions run: a breakpoint at each one's entry, which removes itself. And the stack at a fatal signal.
   Both go straight to files, so they outlive a crash. */
#define _GNU_SOURCE
#include <execinfo.h>
#include <fcntl.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

enum { BREAKPOINT = 0xCC, MOST_FRAMES = 100 };
static const int fatal[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT};

static uint8_t **entries, *originals, *hits;
static size_t count;
static int stack_file;
static volatile sig_atomic_t counting;
static struct sigaction earlier[NSIG];

static int by_address(const void *wanted, const void *entry) {
  const uint8_t *other = *(uint8_t *const *)entry;
  return ((const uint8_t *)wanted > other) - ((const uint8_t *)wanted < other);
}

static void pass_on(int number) {
  sigaction(number, &earlier[number], NULL);
  raise(number);
}

static void on_breakpoint(int number, siginfo_t *info, void *context) {
  greg_t *next = &((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];
  uint8_t **entry = bsearch((uint8_t *)*next - 1, entries, count, sizeof *entries, by_address);
  if (!entry) {
    pass_on(number);
    return;
  }
  **entry = originals[entry - entries];
  hits[entry - entries] |= counting;
  *next -= 1;
}

static void on_fatal(int number, siginfo_t *info, void *context) {
  void *frames[MOST_FRAMES];
  int depth = backtrace(frames, MOST_FRAMES);
  if (write(stack_file, frames, depth * sizeof *frames) < 0) close(stack_file);
  pass_on(number);
}

/* `addresses` is sorted, stays allocated, and lies in pages that can be written. Returns 0, or -1. */
int cover_start(uint8_t **addresses, size_t length, const char *hits_path, const char *stack_path) {
  void *frame;
  backtrace(&frame, 1); /* its first use loads a library, which a signal handler must not */
  int file = open(hits_path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
  if (file < 0 || ftruncate(file, length)) return -1;
  hits = mmap(NULL, length, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  close(file);
  stack_file = open(stack_path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
  originals = malloc(length);
  if (hits == MAP_FAILED || stack_file < 0 || !originals) return -1;
  entries = addresses;
  count = length;
  counting = 1;

  struct sigaction action = {.sa_sigaction = on_breakpoint, .sa_flags = SA_SIGINFO | SA_NODEFER};
  sigaction(SIGTRAP, &action, &earlier[SIGTRAP]);
  action.sa_sigaction = on_fatal;
  action.sa_flags |= SA_ONSTACK;
  for (size_t i = 0; i < sizeof fatal / sizeof *fatal; i++) sigaction(fatal[i], &action, &earlier[fatal[i]]);
  for (size_t i = 0; i < count; i++) {
    originals[i] = *entries[i];
    *entries[i] = BREAKPOINT;
  }
  return 0;
}

void cover_stop(void) { counting = 0; }
