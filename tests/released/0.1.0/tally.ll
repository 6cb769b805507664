; Written by ptxc 0.1.0 for gfx1100 (reference format 1)
target datalayout = "e-m:e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-p7:160:256:256:32-p8:128:128:128:48-p9:192:256:256:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7:8:9"
target triple = "amdgcn-amd-amdhsa"

@tally = protected addrspace(1) externally_initialized global <{ [1 x i8], [3 x i8] }> <{ [1 x i8] c"(", [3 x i8] zeroinitializer }>, align 4

define protected amdgpu_kernel void @bump(i64 %p0) convergent nounwind "no-builtins" "uniform-work-group-size"="true" "amdgpu-no-queue-ptr" "amdgpu-no-multigrid-sync-arg" "amdgpu-no-default-queue" "amdgpu-no-completion-action" "amdgpu-no-lds-kernel-id" "amdgpu-no-cluster-id-x" "amdgpu-no-cluster-id-y" "amdgpu-no-cluster-id-z" "amdgpu-no-heap-ptr" "amdgpu-no-hostcall-ptr" "amdgpu-no-dispatch-ptr" "amdgpu-no-dispatch-id" "amdgpu-no-implicitarg-ptr" "amdgpu-no-workitem-id-x" "amdgpu-no-workitem-id-y" "amdgpu-no-workitem-id-z" "amdgpu-no-workgroup-id-x" "amdgpu-no-workgroup-id-y" "amdgpu-no-workgroup-id-z" "amdgpu-no-flat-scratch-init" "amdgpu-agpr-alloc"="0" norecurse "amdgpu-flat-work-group-size"="1,1024" {
bb..entry:
  ; ptx:7  .visible .entry bump(.param .u64 out)
  br label %bb.entry.0
bb.entry.0:
  ; ptx:11  ld.param.u64 %out, [out];
  ; ptx:12  atom.global.add.u32 %r, [tally], 2;
  %v1 = atomicrmw add ptr addrspace(1) @tally, i32 2 syncscope("agent") monotonic
  ; ptx:13  st.global.u32 [%out], %r;
  %v2 = inttoptr i64 %p0 to ptr addrspace(1)
  store i32 %v1, ptr addrspace(1) %v2, align 4
  ; ptx:14  ret;
  ret void
}

define protected amdgpu_kernel void @peek(i64 %p0) convergent nounwind "no-builtins" "uniform-work-group-size"="true" "amdgpu-no-queue-ptr" "amdgpu-no-multigrid-sync-arg" "amdgpu-no-default-queue" "amdgpu-no-completion-action" "amdgpu-no-lds-kernel-id" "amdgpu-no-cluster-id-x" "amdgpu-no-cluster-id-y" "amdgpu-no-cluster-id-z" "amdgpu-no-heap-ptr" "amdgpu-no-hostcall-ptr" "amdgpu-no-dispatch-ptr" "amdgpu-no-dispatch-id" "amdgpu-no-implicitarg-ptr" "amdgpu-no-workitem-id-x" "amdgpu-no-workitem-id-y" "amdgpu-no-workitem-id-z" "amdgpu-no-workgroup-id-x" "amdgpu-no-workgroup-id-y" "amdgpu-no-workgroup-id-z" "amdgpu-no-flat-scratch-init" "amdgpu-agpr-alloc"="0" norecurse "amdgpu-flat-work-group-size"="1,1024" {
bb..entry:
  ; ptx:17  .visible .entry peek(.param .u64 out)
  br label %bb.entry.0
bb.entry.0:
  ; ptx:21  ld.param.u64 %out, [out];
  ; ptx:22  ld.global.u32 %r, [tally];
  %v1 = load i32, ptr addrspace(1) @tally, align 4
  ; ptx:23  st.global.u32 [%out], %r;
  %v2 = inttoptr i64 %p0 to ptr addrspace(1)
  store i32 %v1, ptr addrspace(1) %v2, align 4
  ; ptx:24  ret;
  ret void
}

!llvm.module.flags = !{!0}
!0 = !{i32 1, !"amdhsa_code_object_version", i32 500}
