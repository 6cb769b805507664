; Written by ptxc 0.2.0 for gfx1100 (reference format 1)
target datalayout = "e-m:e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-p7:160:256:256:32-p8:128:128:128:48-p9:192:256:256:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7:8:9"
target triple = "amdgcn-amd-amdhsa"

define protected amdgpu_kernel void @rounding(i64 %p0, i32 %p1, i32 %p2) convergent nounwind "no-builtins" "uniform-work-group-size"="true" "amdgpu-no-queue-ptr" "amdgpu-no-multigrid-sync-arg" "amdgpu-no-default-queue" "amdgpu-no-completion-action" "amdgpu-no-lds-kernel-id" "amdgpu-no-cluster-id-x" "amdgpu-no-cluster-id-y" "amdgpu-no-cluster-id-z" "amdgpu-no-heap-ptr" "amdgpu-no-hostcall-ptr" "amdgpu-no-dispatch-ptr" "amdgpu-no-dispatch-id" "amdgpu-no-implicitarg-ptr" "amdgpu-no-workitem-id-x" "amdgpu-no-workitem-id-y" "amdgpu-no-workitem-id-z" "amdgpu-no-workgroup-id-x" "amdgpu-no-workgroup-id-y" "amdgpu-no-workgroup-id-z" "amdgpu-no-flat-scratch-init" "amdgpu-agpr-alloc"="0" norecurse "amdgpu-flat-work-group-size"="1,1024" {
bb..entry:
  ; ptx:6  .visible .entry rounding(.param .u64 out, .param .f32 x, .param .f32 y)
  br label %bb.entry.0
bb.entry.0:
  ; ptx:9  ld.param.u64 %a0, [out];
  ; ptx:10  ld.param.f32 %f0, [x];
  ; ptx:11  ld.param.f32 %f1, [y];
  ; ptx:12  add.rz.f32 %f2, %f0, %f1;
  %v1 = bitcast i32 %p1 to float
  %v2 = bitcast i32 %p2 to float
  %v3 = fadd float %v1, %v2
  %v4 = fsub float %v3, %v1
  %v5 = fcmp olt float %v2, %v4
  %v6 = fcmp ogt float %v2, %v4
  %v7 = fsub float %v3, %v2
  %v8 = fcmp olt float %v1, %v7
  %v9 = fcmp ogt float %v1, %v7
  %v10 = or i1 %v5, %v8
  %v11 = or i1 %v6, %v9
  %v12 = bitcast float %v3 to i32
  %v13 = icmp slt i32 %v12, 0
  %v14 = select i1 %v13, i1 %v11, i1 %v10
  %v15 = zext i1 %v14 to i32
  %v16 = sub i32 %v12, %v15
  %v17 = bitcast i32 %v16 to float
  ; ptx:13  st.global.b32 [%a0], %f2;
  %v18 = inttoptr i64 %p0 to ptr addrspace(1)
  store i32 %v16, ptr addrspace(1) %v18, align 4
  ; ptx:14  ret;
  ret void
}

!llvm.module.flags = !{!0}
!0 = !{i32 1, !"amdhsa_code_object_version", i32 500}
