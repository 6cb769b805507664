; Written by ptxc 0.2.0 for gfx1100 (reference format 1)
target datalayout = "e-m:e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-p7:160:256:256:32-p8:128:128:128:48-p9:192:256:256:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7:8:9"
target triple = "amdgcn-amd-amdhsa"

define protected amdgpu_kernel void @control(i64 %p0, i32 %p1) convergent nounwind "no-builtins" "uniform-work-group-size"="true" "amdgpu-no-queue-ptr" "amdgpu-no-multigrid-sync-arg" "amdgpu-no-default-queue" "amdgpu-no-completion-action" "amdgpu-no-lds-kernel-id" "amdgpu-no-cluster-id-x" "amdgpu-no-cluster-id-y" "amdgpu-no-cluster-id-z" "amdgpu-no-heap-ptr" "amdgpu-no-hostcall-ptr" "amdgpu-no-dispatch-ptr" "amdgpu-no-dispatch-id" "amdgpu-no-implicitarg-ptr" "amdgpu-no-workitem-id-x" "amdgpu-no-workitem-id-y" "amdgpu-no-workitem-id-z" "amdgpu-no-workgroup-id-x" "amdgpu-no-workgroup-id-y" "amdgpu-no-workgroup-id-z" "amdgpu-agpr-alloc"="0" norecurse "amdgpu-flat-work-group-size"="1,1024" {
bb..entry:
  ; ptx:12  .visible .entry control(.param .u64 out, .param .u32 n)
  br label %bb.entry.0
bb.entry.0:
  ; ptx:15  ld.param.u64 %a0, [out];
  ; ptx:16  ld.param.u32 %r0, [n];
  br label %bb.again
bb.again:
  %phi.1 = phi i32 [ %p1, %bb.entry.0 ], [ %v2, %bb.again ]
  ; ptx:18  call (%r0), halve, (%r0);
  %v2 = call i32 @func.halve(i32 %phi.1) convergent
  ; ptx:19  setp.gt.u32 %p0, %r0, 9;
  %v3 = icmp ugt i32 %v2, 9
  ; ptx:20  @%p0 bra again;
  br i1 %v3, label %bb.again, label %bb..3
bb..3:
  ; ptx:21  st.global.b32 [%a0], %r0;
  %v4 = inttoptr i64 %p0 to ptr addrspace(1)
  store i32 %v2, ptr addrspace(1) %v4, align 4
  ; ptx:22  ret;
  ret void
}

define internal i32 @func.halve(i32 %p0) convergent nounwind "no-builtins" "uniform-work-group-size"="true" "amdgpu-no-queue-ptr" "amdgpu-no-multigrid-sync-arg" "amdgpu-no-default-queue" "amdgpu-no-completion-action" "amdgpu-no-lds-kernel-id" "amdgpu-no-cluster-id-x" "amdgpu-no-cluster-id-y" "amdgpu-no-cluster-id-z" "amdgpu-no-heap-ptr" "amdgpu-no-hostcall-ptr" "amdgpu-no-dispatch-ptr" "amdgpu-no-dispatch-id" "amdgpu-no-implicitarg-ptr" "amdgpu-no-workitem-id-x" "amdgpu-no-workitem-id-y" "amdgpu-no-workitem-id-z" "amdgpu-no-workgroup-id-x" "amdgpu-no-workgroup-id-y" "amdgpu-no-workgroup-id-z" "amdgpu-no-flat-scratch-init" "amdgpu-agpr-alloc"="0" norecurse {
bb..entry:
  ; ptx:6  .func (.reg .b32 half) halve(.reg .b32 whole)
  br label %bb.entry.0
bb.entry.0:
  ; ptx:8  shr.u32 half, whole, 1;
  %v1 = lshr i32 %p0, 1
  ; ptx:9  ret;
  ret i32 %v1
}

!llvm.module.flags = !{!0}
!0 = !{i32 1, !"amdhsa_code_object_version", i32 500}
