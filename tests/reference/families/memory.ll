; Written by ptxc 0.2.0 for gfx1100 (reference format 1)
target datalayout = "e-m:e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-p7:160:256:256:32-p8:128:128:128:48-p9:192:256:256:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7:8:9"
target triple = "amdgcn-amd-amdhsa"

@dynamic = external addrspace(3) global [0 x i8], align 16
@total = protected addrspace(1) externally_initialized global [4 x i8] zeroinitializer, align 4
@weights = protected addrspace(4) externally_initialized global <{ [5 x i8], [3 x i8] }> <{ [5 x i8] c"\03\00\00\00\05", [3 x i8] zeroinitializer }>, align 4

define protected amdgpu_kernel void @memory(i64 %p0, i32 %p1) convergent nounwind "no-builtins" "uniform-work-group-size"="true" "amdgpu-no-queue-ptr" "amdgpu-no-multigrid-sync-arg" "amdgpu-no-default-queue" "amdgpu-no-completion-action" "amdgpu-no-lds-kernel-id" "amdgpu-no-cluster-id-x" "amdgpu-no-cluster-id-y" "amdgpu-no-cluster-id-z" "amdgpu-no-heap-ptr" "amdgpu-no-hostcall-ptr" "amdgpu-no-dispatch-ptr" "amdgpu-no-dispatch-id" "amdgpu-no-implicitarg-ptr" "amdgpu-no-workitem-id-x" "amdgpu-no-workitem-id-y" "amdgpu-no-workitem-id-z" "amdgpu-no-workgroup-id-x" "amdgpu-no-workgroup-id-y" "amdgpu-no-workgroup-id-z" "amdgpu-no-flat-scratch-init" "amdgpu-agpr-alloc"="0" norecurse "amdgpu-flat-work-group-size"="1,1024" {
bb..entry:
  %local.stack = alloca [16 x i8], align 4, addrspace(5)
  ; ptx:10  .visible .entry memory(.param .u64 out, .param .u32 i)
  br label %bb.entry.0
bb.entry.0:
  ; ptx:13  ld.param.u64 %a0, [out];
  ; ptx:14  ld.param.u32 %r0, [i];
  ; ptx:16  ld.const.u32 %r1, [weights+4];
  %v1 = getelementptr i8, ptr addrspace(4) @weights, i64 4
  %v2 = load i32, ptr addrspace(4) %v1, align 4, !invariant.load !{}
  ; ptx:17  st.local.u32 [stack+8], %r1;
  %v3 = getelementptr i8, ptr addrspace(5) %local.stack, i32 8
  store i32 %v2, ptr addrspace(5) %v3, align 4
  ; ptx:18  st.shared.u32 [dynamic+4], %r0;
  %v4 = getelementptr i8, ptr addrspace(3) @dynamic, i32 4
  store i32 %p1, ptr addrspace(3) %v4, align 4
  ; ptx:19  ld.global.nc.v2.u32 {%r2, %r3}, [%a0+8];
  %v5 = inttoptr i64 %p0 to ptr addrspace(1)
  %v6 = getelementptr i8, ptr addrspace(1) %v5, i64 8
  %v7 = load <2 x i32>, ptr addrspace(1) %v6, align 8, !invariant.load !{}
  %v8 = extractelement <2 x i32> %v7, i32 0
  %v9 = extractelement <2 x i32> %v7, i32 1
  ; ptx:20  st.volatile.global.u32 [total], %r3;
  store volatile i32 %v9, ptr addrspace(1) @total, align 4
  ; ptx:21  ret;
  ret void
}

!llvm.module.flags = !{!0}
!0 = !{i32 1, !"amdhsa_code_object_version", i32 500}
