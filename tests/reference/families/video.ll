; Written by ptxc 0.2.0 for gfx1100 (reference format 1)
target datalayout = "e-m:e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-p7:160:256:256:32-p8:128:128:128:48-p9:192:256:256:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7:8:9"
target triple = "amdgcn-amd-amdhsa"

declare i64 @llvm.smax.i64(i64, i64)

define protected amdgpu_kernel void @video(i64 %p0, i32 %p1, i32 %p2) convergent nounwind "no-builtins" "uniform-work-group-size"="true" "amdgpu-no-queue-ptr" "amdgpu-no-multigrid-sync-arg" "amdgpu-no-default-queue" "amdgpu-no-completion-action" "amdgpu-no-lds-kernel-id" "amdgpu-no-cluster-id-x" "amdgpu-no-cluster-id-y" "amdgpu-no-cluster-id-z" "amdgpu-no-heap-ptr" "amdgpu-no-hostcall-ptr" "amdgpu-no-dispatch-ptr" "amdgpu-no-dispatch-id" "amdgpu-no-implicitarg-ptr" "amdgpu-no-workitem-id-x" "amdgpu-no-workitem-id-y" "amdgpu-no-workitem-id-z" "amdgpu-no-workgroup-id-x" "amdgpu-no-workgroup-id-y" "amdgpu-no-workgroup-id-z" "amdgpu-no-flat-scratch-init" "amdgpu-agpr-alloc"="0" norecurse "amdgpu-flat-work-group-size"="1,1024" {
bb..entry:
  ; ptx:6  .visible .entry video(.param .u64 out, .param .u32 x, .param .u32 y)
  br label %bb.entry.0
bb.entry.0:
  ; ptx:9  ld.param.u64 %a0, [out];
  ; ptx:10  ld.param.u32 %r0, [x];
  ; ptx:11  ld.param.u32 %r1, [y];
  ; ptx:12  vadd.u32.u32.u32.sat %r2, %r0.b1, %r1.h0;
  %v1 = lshr i32 %p1, 8
  %v2 = trunc i32 %v1 to i8
  %v3 = zext i8 %v2 to i64
  %v4 = trunc i32 %p2 to i16
  %v5 = zext i16 %v4 to i64
  %v6 = add i64 %v3, %v5
  %v7 = call i64 @llvm.smax.i64(i64 %v6, i64 0)
  %v8 = trunc i64 %v7 to i32
  ; ptx:13  st.global.b32 [%a0], %r2;
  %v9 = inttoptr i64 %p0 to ptr addrspace(1)
  store i32 %v8, ptr addrspace(1) %v9, align 4
  ; ptx:14  ret;
  ret void
}

!llvm.module.flags = !{!0}
!0 = !{i32 1, !"amdhsa_code_object_version", i32 500}
