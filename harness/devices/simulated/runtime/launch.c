/* A launch: checked against CUDA's limits, then given to the executor or skipped. */
#include "runtime.h"

/* The smoke test counts launches, and lowers this limit to have one of torch's own refused. */
API unsigned long tb_launches, tb_max_threads = MAX_THREADS;

typedef struct {
  tb_dim3 grid, block;
  size_t shared;
  void *stream;
} configuration;

static int refuse(tb_symbol *kernel, configuration launch, tb_error error, const char *text, const char *numbers) {
  char detail[1024];
  tb_describe(kernel);
  snprintf(detail, sizeof detail,
           "%s. Grid (%u, %u, %u), block (%u, %u, %u), %zu bytes of dynamic shared memory.\n%.600s", numbers,
           launch.grid.x, launch.grid.y, launch.grid.z, launch.block.x, launch.block.y, launch.block.z, launch.shared,
           kernel->signature);
  tb_event("finding", "launch", text, kernel->readable, detail);
  return tb_fail(error);
}

static int check(tb_symbol *kernel, configuration launch) {
  tb_dim3 grid = launch.grid, block = launch.block;
  const struct {
    const char *name;
    size_t value, least, most;
    tb_error error;
  } limits[] = {
      {"grid x", grid.x, 1, MAX_GRID_X, INVALID_CONFIGURATION},
      {"grid y", grid.y, 1, MAX_GRID_YZ, INVALID_CONFIGURATION},
      {"grid z", grid.z, 1, MAX_GRID_YZ, INVALID_CONFIGURATION},
      {"block x", block.x, 1, MAX_THREADS, INVALID_CONFIGURATION},
      {"block y", block.y, 1, MAX_THREADS, INVALID_CONFIGURATION},
      {"block z", block.z, 1, MAX_BLOCK_Z, INVALID_CONFIGURATION},
      {"block size", (size_t)block.x * block.y * block.z, 1, tb_max_threads, INVALID_CONFIGURATION},
      {"shared memory", launch.shared, 0, kernel->max_shared, INVALID_VALUE},
  };
  for (size_t i = 0; i < COUNT(limits); i++) {
    bool empty = limits[i].value < limits[i].least;
    if (!empty && limits[i].value <= limits[i].most) continue;
    char text[64], numbers[128];
    snprintf(text, sizeof text, "%s is %s", limits[i].name, empty ? "zero" : "over the limit");
    snprintf(numbers, sizeof numbers, "CUDA refuses this launch: %s is %zu, and must be at %s %zu", limits[i].name,
             limits[i].value, empty ? "least" : "most", empty ? limits[i].least : limits[i].most);
    return refuse(kernel, launch, limits[i].error, text, numbers);
  }
  return 0;
}

/* The host reads its own memory without asking the runtime, so the doubt can't wait for a copy. */
static bool may_write_to_host(tb_symbol *kernel, void **arguments) {
  if (tb_any_mapped_block()) return true;
  if (!tb_any_host_block()) return false;
  tb_describe(kernel);
  for (int i = 0; i < kernel->parameters; i++) {
    void *first_word;
    memcpy(&first_word, arguments[i], sizeof first_word);
    tb_block *block = tb_block_at(first_word);
    if (block && block->space != DEVICE) return true;
  }
  return false;
}

static tb_result execute(tb_symbol *kernel, configuration launch, void **arguments) {
  tb_describe(kernel);
  tb_kernel code = {kernel->fatbin, kernel->name, kernel->readable};
  tb_expose_all(true);
  tb_result result = tb_get_executor()->launch(&code, launch.grid, launch.block, launch.shared, arguments);
  tb_expose_all(false);
  return result;
}

/* For `why`, which compares the launches of two releases. */
static void list(tb_symbol *kernel, configuration launch) {
  const char *path = getenv("TORCH_BISECT_LAUNCHES");
  FILE *file = path ? fopen(path, "ae") : NULL;
  if (!file) return;
  tb_describe(kernel);
  fprintf(file, "grid (%u, %u, %u), block (%u, %u, %u), %zu bytes of dynamic shared memory\t%s\n", launch.grid.x,
          launch.grid.y, launch.grid.z, launch.block.x, launch.block.y, launch.block.z, launch.shared, kernel->readable);
  fclose(file);
}

static int start(const void *stub, configuration launch, void **arguments) {
  static const tb_error faults[] = {[TB_ILLEGAL_ADDRESS] = ILLEGAL_ADDRESS,
                                    [TB_MISALIGNED_ADDRESS] = MISALIGNED_ADDRESS,
                                    [TB_ASSERT] = DEVICE_ASSERT,
                                    [TB_TRAP] = LAUNCH_FAILURE};
  IN_CONTEXT;
  tb_symbol *kernel = tb_symbol_at(stub);
  if (!kernel) {
    tb_doubt("function", "a kernel was launched that the simulator was never told of", "");
    return tb_fail(INVALID_FUNCTION);
  }
  list(kernel, launch);
  int error = check(kernel, launch);
  if (error) return error;

  tb_launches++;
  tb_result result = tb_all_computed() ? execute(kernel, launch, arguments) : TB_SKIPPED;
  if (result == TB_RAN) return 0;
  if (result == TB_SKIPPED) {
    tb_forget_all();
    if (may_write_to_host(kernel, arguments))
      tb_doubt("values", "a kernel that did not run could have written to host memory", kernel->name);
    return 0;
  }
  tb_poison(faults[result]);
  return tb_fail(faults[result]);
}

/* kernel<<<...>>>(...) pushes its configuration and then evaluates its arguments, which may launch kernels too. */
static __thread configuration pushed[32];
static __thread unsigned depth;

API int __cudaPushCallConfiguration(tb_dim3 grid, tb_dim3 block, size_t shared, void *stream) {
  pushed[depth++ % COUNT(pushed)] = (configuration){grid, block, shared, stream};
  return 0;
}

static configuration pop(void) { return pushed[--depth % COUNT(pushed)]; }

API int __cudaPopCallConfiguration(tb_dim3 *grid, tb_dim3 *block, size_t *shared, void **stream) {
  configuration launch = pop();
  *grid = launch.grid;
  *block = launch.block;
  *shared = launch.shared;
  *stream = launch.stream;
  return 0;
}

API int cudaLaunchKernel(const void *stub, tb_dim3 grid, tb_dim3 block, void **arguments, size_t shared, void *stream) {
  return start(stub, (configuration){grid, block, shared, stream}, arguments);
}

/* cudaLaunchConfig_t begins with the same four fields. Its attributes tune scheduling, or need a later card. */
API int cudaLaunchKernelExC(const configuration *launch, const void *stub, void **arguments) {
  return start(stub, *launch, arguments);
}

/* CUDA 13 launches by handle. */
API int __cudaGetKernel(const void **handle, const void *stub) {
  *handle = stub;
  return 0;
}

API __typeof__(cudaLaunchKernel) __cudaLaunchKernel __attribute__((alias("cudaLaunchKernel")));

/* CUDA 9 passes the arguments one at a time. */
static __thread void *passed[1024];
static __thread size_t passed_count;

API __typeof__(__cudaPushCallConfiguration) cudaConfigureCall __attribute__((alias("__cudaPushCallConfiguration")));

API int cudaSetupArgument(const void *argument, size_t size, size_t offset) {
  static __thread char *copies;
  enum { MAX_PARAMETER_BYTES = 4096 };
  if (passed_count == COUNT(passed) || offset + size > MAX_PARAMETER_BYTES) return tb_fail(INVALID_VALUE);
  if (!copies) copies = calloc(1, MAX_PARAMETER_BYTES + sizeof(void *));
  passed[passed_count++] = memcpy(copies + offset, argument, size);
  return 0;
}

API int cudaLaunch(const void *stub) {
  passed_count = 0;
  return start(stub, pop(), passed);
}
