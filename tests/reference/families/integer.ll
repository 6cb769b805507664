; Written by ptxc 0.2.0 for gfx1100 (reference format 1)
target datalayout = "e-m:e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-p7:160:256:256:32-p8:128:128:128:48-p9:192:256:256:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7:8:9"
target triple = "amdgcn-amd-amdhsa"

declare i32 @llvm.amdgcn.sudot4(i1, i32, i1, i32, i32, i1)
declare { i32, i1 } @llvm.uadd.with.overflow.i32(i32, i32)

define protected amdgpu_kernel void @integer(i64 %p0, i32 %p1, i32 %p2) convergent nounwind "no-builtins" "uniform-work-group-size"="true" "amdgpu-no-queue-ptr" "amdgpu-no-multigrid-sync-arg" "amdgpu-no-default-queue" "amdgpu-no-completion-action" "amdgpu-no-lds-kernel-id" "amdgpu-no-cluster-id-x" "amdgpu-no-cluster-id-y" "amdgpu-no-cluster-id-z" "amdgpu-no-heap-ptr" "amdgpu-no-hostcall-ptr" "amdgpu-no-dispatch-ptr" "amdgpu-no-dispatch-id" "amdgpu-no-implicitarg-ptr" "amdgpu-no-workitem-id-x" "amdgpu-no-workitem-id-y" "amdgpu-no-workitem-id-z" "amdgpu-no-workgroup-id-x" "amdgpu-no-workgroup-id-y" "amdgpu-no-workgroup-id-z" "amdgpu-no-flat-scratch-init" "amdgpu-agpr-alloc"="0" norecurse "amdgpu-flat-work-group-size"="1,1024" {
bb..entry:
  ; ptx:6  .visible .entry integer(.param .u64 out, .param .u32 x, .param .u32 y)
  br label %bb.entry.0
bb.entry.0:
  ; ptx:9  ld.param.u64 %a0, [out];
  ; ptx:10  ld.param.u32 %r0, [x];
  ; ptx:11  ld.param.u32 %r1, [y];
  ; ptx:12  mul.hi.s32 %r2, %r0, %r1;
  %v1 = sext i32 %p1 to i64
  %v2 = sext i32 %p2 to i64
  %v3 = mul i64 %v1, %v2
  %v4 = lshr i64 %v3, 32
  %v5 = trunc i64 %v4 to i32
  ; ptx:13  add.cc.u32 %r3, %r2, %r0;
  %v6 = call { i32, i1 } @llvm.uadd.with.overflow.i32(i32 %v5, i32 %p1)
  %v7 = extractvalue { i32, i1 } %v6, 0
  %v8 = extractvalue { i32, i1 } %v6, 1
  ; ptx:14  addc.u32 %r4, %r3, %r1;
  %v9 = call { i32, i1 } @llvm.uadd.with.overflow.i32(i32 %v7, i32 %p2)
  %v10 = extractvalue { i32, i1 } %v9, 0
  %v11 = extractvalue { i32, i1 } %v9, 1
  %v12 = zext i1 %v8 to i32
  %v13 = call { i32, i1 } @llvm.uadd.with.overflow.i32(i32 %v10, i32 %v12)
  %v14 = extractvalue { i32, i1 } %v13, 0
  %v15 = extractvalue { i32, i1 } %v13, 1
  %v16 = or i1 %v11, %v15
  ; ptx:15  div.u32 %r5, %r4, %r1;
  %v17 = icmp eq i32 %p2, 0
  %v18 = select i1 %v17, i32 1, i32 %p2
  %v19 = udiv i32 %v14, %v18
  %v20 = select i1 %v17, i32 -1, i32 %v19
  ; ptx:16  dp4a.s32.s32 %r6, %r5, %r0, %r1;
  %v21 = call i32 @llvm.amdgcn.sudot4(i1 true, i32 %v20, i1 true, i32 %p1, i32 %p2, i1 false)
  ; ptx:17  st.global.b32 [%a0], %r6;
  %v22 = inttoptr i64 %p0 to ptr addrspace(1)
  store i32 %v21, ptr addrspace(1) %v22, align 4
  ; ptx:18  ret;
  ret void
}

!llvm.module.flags = !{!0}
!0 = !{i32 1, !"amdhsa_code_object_version", i32 500}
