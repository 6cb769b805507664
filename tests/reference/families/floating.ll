; Written by ptxc 0.2.0 for gfx1100 (reference format 1)
target datalayout = "e-m:e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-p7:160:256:256:32-p8:128:128:128:48-p9:192:256:256:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7:8:9"
target triple = "amdgcn-amd-amdhsa"

declare float @llvm.canonicalize.f32(float)
declare float @llvm.fma.f32(float, float, float)
declare float @llvm.maximumnum.f32(float, float)
declare float @llvm.minimumnum.f32(float, float)

define protected amdgpu_kernel void @floating(i64 %p0, i32 %p1, i32 %p2) convergent nounwind "no-builtins" "uniform-work-group-size"="true" "amdgpu-no-queue-ptr" "amdgpu-no-multigrid-sync-arg" "amdgpu-no-default-queue" "amdgpu-no-completion-action" "amdgpu-no-lds-kernel-id" "amdgpu-no-cluster-id-x" "amdgpu-no-cluster-id-y" "amdgpu-no-cluster-id-z" "amdgpu-no-heap-ptr" "amdgpu-no-hostcall-ptr" "amdgpu-no-dispatch-ptr" "amdgpu-no-dispatch-id" "amdgpu-no-implicitarg-ptr" "amdgpu-no-workitem-id-x" "amdgpu-no-workitem-id-y" "amdgpu-no-workitem-id-z" "amdgpu-no-workgroup-id-x" "amdgpu-no-workgroup-id-y" "amdgpu-no-workgroup-id-z" "amdgpu-no-flat-scratch-init" "amdgpu-agpr-alloc"="0" norecurse "amdgpu-flat-work-group-size"="1,1024" {
bb..entry:
  ; ptx:6  .visible .entry floating(.param .u64 out, .param .f32 x, .param .f32 y)
  br label %bb.entry.0
bb.entry.0:
  ; ptx:9  ld.param.u64 %a0, [out];
  ; ptx:10  ld.param.f32 %f0, [x];
  ; ptx:11  ld.param.f32 %f1, [y];
  ; ptx:12  mul.f32 %f2, %f0, %f1;
  %v1 = bitcast i32 %p1 to float
  %v2 = bitcast i32 %p2 to float
  %v3 = fmul contract float %v1, %v2
  ; ptx:13  add.rn.f32 %f3, %f2, %f0;
  %v4 = bitcast i32 %p1 to float
  %v5 = fadd float %v3, %v4
  ; ptx:14  fma.rn.sat.f32 %f4, %f3, %f0, %f1;
  %v6 = bitcast i32 %p1 to float
  %v7 = bitcast i32 %p2 to float
  %v8 = call float @llvm.fma.f32(float %v5, float %v6, float %v7)
  %v9 = call float @llvm.maximumnum.f32(float %v8, float 0.0)
  %v10 = call float @llvm.minimumnum.f32(float %v9, float 1.0)
  ; ptx:15  div.rn.f32 %f5, %f4, %f1;
  %v11 = bitcast i32 %p2 to float
  %v12 = fdiv float %v10, %v11
  ; ptx:16  min.f32 %f6, %f5, %f0;
  %v13 = bitcast i32 %p1 to float
  %v14 = call float @llvm.canonicalize.f32(float %v12)
  %v15 = call float @llvm.canonicalize.f32(float %v13)
  %v16 = call float @llvm.minimumnum.f32(float %v14, float %v15)
  ; ptx:17  st.global.b32 [%a0], %f6;
  %v17 = inttoptr i64 %p0 to ptr addrspace(1)
  %v18 = bitcast float %v16 to i32
  store i32 %v18, ptr addrspace(1) %v17, align 4
  ; ptx:18  ret;
  ret void
}

!llvm.module.flags = !{!0}
!0 = !{i32 1, !"amdhsa_code_object_version", i32 500}
