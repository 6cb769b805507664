// Kernels on AMD's device libraries, which were written for real hardware and real HIP.
#include "kernel.h"

f64 __ocml_sin_f64(f64), __ocml_exp_f64(f64), __ocml_log_f64(f64), __ocml_cbrt_f64(f64);
f32 __ocml_sin_f32(f32), __ocml_exp_f32(f32), __ocml_log_f32(f32), __ocml_native_cos_f32(f32);
i32 __ockl_wfred_add_i32(i32), __ockl_wfscan_add_i32(i32, bool), __ockl_wfscan_max_i32(i32, bool);
u64 __ockl_printf_begin(u64), __ockl_fprintf_stderr_begin(void);
u64 __ockl_printf_append_string_n(u64, const char *, u64, u32);
u64 __ockl_printf_append_args(u64, u32, u64, u64, u64, u64, u64, u64, u64, u32);
u64 __ockl_dm_alloc(u64);
void __ockl_dm_dealloc(u64), __ockl_grid_sync(void);

KERNEL mathematics(const f64 *in, f64 (*out)[8]) {
  const f64 huge = in[2 * ID], small = in[2 * ID + 1];
  out[ID][0] = __ocml_sin_f64(huge), out[ID][1] = __ocml_exp_f64(small);
  out[ID][2] = __ocml_log_f64(huge), out[ID][3] = __ocml_cbrt_f64(huge);
  out[ID][4] = __ocml_sin_f32(small), out[ID][5] = __ocml_exp_f32(small);
  out[ID][6] = __ocml_log_f32(small), out[ID][7] = __ocml_native_cos_f32(small);
}

KERNEL scans(const i32 *in, i32 (*out)[3]) {
  out[ID][0] = __ockl_wfred_add_i32(in[ID]);
  out[ID][1] = __ockl_wfscan_add_i32(in[ID], false);
  out[ID][2] = __ockl_wfscan_max_i32(in[ID], true);
}

KERNEL greet(i32 *printed) {
  static const char format[] = "%u%% %s %*.2f %llx\n";
  u64 message = ID ? __ockl_printf_begin(0) : __ockl_fprintf_stderr_begin();
  message = __ockl_printf_append_string_n(message, format, sizeof format, 0);
  message = __ockl_printf_append_args(message, 1, ID, 0, 0, 0, 0, 0, 0, 0);
  message = __ockl_printf_append_string_n(message, "8 bytes.", 9, 0);
  printed[ID] = __ockl_printf_append_args(message, 3, 6, AS(u64, ID / 4.), -1, 0, 0, 0, 0, 1);
}

KERNEL allocate(u32 **blocks) {
  const u32 count = ID == 5 ? 1 << 18 : 1 + ID;
  blocks[ID] = (u32 *)__ockl_dm_alloc(4 * count);
  blocks[ID][0] = blocks[ID][count - 1] = ID;
}

KERNEL release(u32 **blocks) {
  const u32 *block = blocks[ID];
  blocks[ID] = (u32 *)(u64)block[0];
  __ockl_dm_dealloc((u64)block);
}

KERNEL exchange(u32 *values) {
  for (u32 round = 0; round < 3; round++) {
    const u32 next = values[(ID + BLOCK_SIZE) % __builtin_amdgcn_grid_size_x()];
    __ockl_grid_sync();
    values[ID] = next;
    __ockl_grid_sync();
  }
}
