; Written by ptxc 0.2.0 for gfx1100 (reference format 1)
target datalayout = "e-m:e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-p7:160:256:256:32-p8:128:128:128:48-p9:192:256:256:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7:8:9"
target triple = "amdgcn-amd-amdhsa"

declare float @llvm.amdgcn.softwqm.f32(float)

define protected amdgpu_kernel void @convert(i64 %p0, i32 %p1) convergent nounwind "no-builtins" "uniform-work-group-size"="true" "amdgpu-no-queue-ptr" "amdgpu-no-multigrid-sync-arg" "amdgpu-no-default-queue" "amdgpu-no-completion-action" "amdgpu-no-lds-kernel-id" "amdgpu-no-cluster-id-x" "amdgpu-no-cluster-id-y" "amdgpu-no-cluster-id-z" "amdgpu-no-heap-ptr" "amdgpu-no-hostcall-ptr" "amdgpu-no-dispatch-ptr" "amdgpu-no-dispatch-id" "amdgpu-no-implicitarg-ptr" "amdgpu-no-workitem-id-x" "amdgpu-no-workitem-id-y" "amdgpu-no-workitem-id-z" "amdgpu-no-workgroup-id-x" "amdgpu-no-workgroup-id-y" "amdgpu-no-workgroup-id-z" "amdgpu-no-flat-scratch-init" "amdgpu-agpr-alloc"="0" norecurse "amdgpu-flat-work-group-size"="1,1024" {
bb..entry:
  ; ptx:6  .visible .entry convert(.param .u64 out, .param .f32 x)
  br label %bb.entry.0
bb.entry.0:
  ; ptx:9  ld.param.u64 %a0, [out];
  ; ptx:10  ld.param.f32 %f0, [x];
  ; ptx:11  cvt.rzi.s32.f32 %r0, %f0;
  %v1 = bitcast i32 %p1 to float
  %v2 = call float @llvm.amdgcn.softwqm.f32(float %v1)
  %v3 = fptosi float %v2 to i32
  %v4 = freeze i32 %v3
  ; ptx:12  cvt.rn.f64.s32 %d0, %r0;
  %v5 = sitofp i32 %v4 to double
  ; ptx:13  cvt.rn.f32.f64 %f1, %d0;
  %v6 = fptrunc double %v5 to float
  ; ptx:14  cvt.rn.f16.f32 %h0, %f1;
  %v7 = call float @llvm.amdgcn.softwqm.f32(float %v6)
  %v8 = fptrunc float %v7 to half
  ; ptx:15  st.global.b16 [%a0], %h0;
  %v9 = inttoptr i64 %p0 to ptr addrspace(1)
  %v10 = bitcast half %v8 to i16
  store i16 %v10, ptr addrspace(1) %v9, align 2
  ; ptx:16  ret;
  ret void
}

!llvm.module.flags = !{!0}
!0 = !{i32 1, !"amdhsa_code_object_version", i32 500}
