; Written by ptxc 0.2.0 for gfx1100 (reference format 1)
target datalayout = "e-m:e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-p7:160:256:256:32-p8:128:128:128:48-p9:192:256:256:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7:8:9"
target triple = "amdgcn-amd-amdhsa"

declare i32 @llvm.amdgcn.perm(i32, i32, i32)
declare i32 @llvm.ctpop.i32(i32)

define protected amdgpu_kernel void @bits(i64 %p0, i32 %p1, i32 %p2) convergent nounwind "no-builtins" "uniform-work-group-size"="true" "amdgpu-no-queue-ptr" "amdgpu-no-multigrid-sync-arg" "amdgpu-no-default-queue" "amdgpu-no-completion-action" "amdgpu-no-lds-kernel-id" "amdgpu-no-cluster-id-x" "amdgpu-no-cluster-id-y" "amdgpu-no-cluster-id-z" "amdgpu-no-heap-ptr" "amdgpu-no-hostcall-ptr" "amdgpu-no-dispatch-ptr" "amdgpu-no-dispatch-id" "amdgpu-no-implicitarg-ptr" "amdgpu-no-workitem-id-x" "amdgpu-no-workitem-id-y" "amdgpu-no-workitem-id-z" "amdgpu-no-workgroup-id-x" "amdgpu-no-workgroup-id-y" "amdgpu-no-workgroup-id-z" "amdgpu-no-flat-scratch-init" "amdgpu-agpr-alloc"="0" norecurse "amdgpu-flat-work-group-size"="1,1024" {
bb..entry:
  ; ptx:6  .visible .entry bits(.param .u64 out, .param .u32 x, .param .u32 y)
  br label %bb.entry.0
bb.entry.0:
  ; ptx:9  ld.param.u64 %a0, [out];
  ; ptx:10  ld.param.u32 %r0, [x];
  ; ptx:11  ld.param.u32 %r1, [y];
  ; ptx:12  shl.b32 %r2, %r0, %r1;
  %v1 = and i32 %p2, 31
  %v2 = shl i32 %p1, %v1
  %v3 = icmp ult i32 %p2, 32
  %v4 = select i1 %v3, i32 %v2, i32 0
  ; ptx:13  lop3.b32 %r3, %r2, %r0, %r1, 0xE8;
  %v5 = xor i32 %v4, %p1
  %v6 = xor i32 %v4, %p2
  %v7 = and i32 %v5, %v6
  %v8 = xor i32 %v4, %v7
  ; ptx:14  prmt.b32 %r4, %r3, %r0, 0x5410;
  %v9 = call i32 @llvm.amdgcn.perm(i32 %p1, i32 %v8, i32 84148480)
  ; ptx:15  bfe.u32 %r5, %r4, 4, 8;
  %v10 = lshr i32 %v9, 4
  %v11 = and i32 %v10, 255
  ; ptx:16  popc.b32 %r6, %r5;
  %v12 = call i32 @llvm.ctpop.i32(i32 %v11)
  ; ptx:17  st.global.b32 [%a0], %r6;
  %v13 = inttoptr i64 %p0 to ptr addrspace(1)
  store i32 %v12, ptr addrspace(1) %v13, align 4
  ; ptx:18  ret;
  ret void
}

!llvm.module.flags = !{!0}
!0 = !{i32 1, !"amdhsa_code_object_version", i32 500}
