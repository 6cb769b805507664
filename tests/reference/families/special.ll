; Written by ptxc 0.2.0 for gfx1100 (reference format 1)
target datalayout = "e-m:e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-p7:160:256:256:32-p8:128:128:128:48-p9:192:256:256:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7:8:9"
target triple = "amdgcn-amd-amdhsa"

declare i32 @llvm.amdgcn.mbcnt.lo(i32, i32)
declare i32 @llvm.amdgcn.workgroup.id.y()
declare i32 @llvm.amdgcn.workitem.id.x()
declare ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()

define protected amdgpu_kernel void @special(i64 %p0) convergent nounwind "no-builtins" "uniform-work-group-size"="true" "amdgpu-no-queue-ptr" "amdgpu-no-multigrid-sync-arg" "amdgpu-no-default-queue" "amdgpu-no-completion-action" "amdgpu-no-lds-kernel-id" "amdgpu-no-cluster-id-x" "amdgpu-no-cluster-id-y" "amdgpu-no-cluster-id-z" "amdgpu-no-heap-ptr" "amdgpu-no-hostcall-ptr" "amdgpu-no-dispatch-ptr" "amdgpu-no-dispatch-id" "amdgpu-no-workitem-id-y" "amdgpu-no-workitem-id-z" "amdgpu-no-workgroup-id-x" "amdgpu-no-workgroup-id-z" "amdgpu-no-flat-scratch-init" "amdgpu-agpr-alloc"="0" norecurse "amdgpu-flat-work-group-size"="1,1024" {
bb..entry:
  ; ptx:10  mov.u32 %r0, %tid.x;
  %v1 = call i32 @llvm.amdgcn.workitem.id.x()
  ; ptx:11  mov.u32 %r1, %ntid.x;
  %v2 = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
  %v3 = getelementptr i8, ptr addrspace(4) %v2, i64 12
  %v4 = load i16, ptr addrspace(4) %v3, align 2, !invariant.load !{}
  %v5 = zext i16 %v4 to i32
  ; ptx:12  mov.u32 %r2, %ctaid.y;
  %v6 = call i32 @llvm.amdgcn.workgroup.id.y()
  ; ptx:13  mov.u32 %r3, %laneid;
  %v7 = call i32 @llvm.amdgcn.mbcnt.lo(i32 -1, i32 0)
  %v8 = and i32 %v7, 31
  ; ptx:6  .visible .entry special(.param .u64 out)
  br label %bb.entry.0
bb.entry.0:
  ; ptx:9  ld.param.u64 %a0, [out];
  ; ptx:10  mov.u32 %r0, %tid.x;
  ; ptx:11  mov.u32 %r1, %ntid.x;
  ; ptx:12  mov.u32 %r2, %ctaid.y;
  ; ptx:13  mov.u32 %r3, %laneid;
  ; ptx:14  st.global.v4.b32 [%a0], {%r0, %r1, %r2, %r3};
  %v9 = inttoptr i64 %p0 to ptr addrspace(1)
  %v10 = insertelement <4 x i32> poison, i32 %v1, i32 0
  %v11 = insertelement <4 x i32> %v10, i32 %v5, i32 1
  %v12 = insertelement <4 x i32> %v11, i32 %v6, i32 2
  %v13 = insertelement <4 x i32> %v12, i32 %v8, i32 3
  store <4 x i32> %v13, ptr addrspace(1) %v9, align 16
  ; ptx:15  ret;
  ret void
}

!llvm.module.flags = !{!0}
!0 = !{i32 1, !"amdhsa_code_object_version", i32 500}
