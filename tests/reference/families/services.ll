; Written by ptxc 0.2.0 for gfx1100 (reference format 1)
target datalayout = "e-m:e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-p7:160:256:256:32-p8:128:128:128:48-p9:192:256:256:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7:8:9"
target triple = "amdgcn-amd-amdhsa"

@ptxc.channel = internal addrspace(4) externally_initialized global [3 x i64] zeroinitializer, section ".ptxc.channel", align 8
declare i64 @__ockl_dm_alloc(i64)
declare i64 @llvm.umax.i64(i64, i64)

define protected amdgpu_kernel void @services(i64 %p0, i64 %p1) convergent nounwind "no-builtins" "uniform-work-group-size"="true" "amdgpu-no-queue-ptr" "amdgpu-no-multigrid-sync-arg" "amdgpu-no-default-queue" "amdgpu-no-completion-action" "amdgpu-no-lds-kernel-id" "amdgpu-no-cluster-id-x" "amdgpu-no-cluster-id-y" "amdgpu-no-cluster-id-z" "amdgpu-agpr-alloc"="0" norecurse "amdgpu-flat-work-group-size"="1,1024" {
bb..entry:
  ; ptx:8  .visible .entry services(.param .u64 out, .param .u64 size)
  br label %bb.entry.0
bb.entry.0:
  ; ptx:11  ld.param.u64 %a0, [out];
  ; ptx:12  ld.param.u64 %a1, [size];
  ; ptx:15  st.param.b64 [wanted], %a1;
  ; ptx:16  call (given), malloc, (wanted);
  %v1 = call i64 @func.malloc(i64 %p1) convergent
  ; ptx:17  ld.param.b64 %a2, [given];
  ; ptx:18  st.global.b64 [%a0], %a2;
  %v2 = inttoptr i64 %p0 to ptr addrspace(1)
  store i64 %v1, ptr addrspace(1) %v2, align 8
  ; ptx:19  ret;
  ret void
}

define internal i64 @func.malloc(i64 %p0) convergent nounwind "no-builtins" "uniform-work-group-size"="true" "amdgpu-no-queue-ptr" "amdgpu-no-multigrid-sync-arg" "amdgpu-no-default-queue" "amdgpu-no-completion-action" "amdgpu-no-lds-kernel-id" "amdgpu-no-cluster-id-x" "amdgpu-no-cluster-id-y" "amdgpu-no-cluster-id-z" "amdgpu-agpr-alloc"="0" norecurse {
bb.entry:
  ; ptx:6  .extern .func (.param .b64 address) malloc(.param .b64 bytes);
  %v1 = call i64 @llvm.umax.i64(i64 %p0, i64 1)
  %v2 = add i64 %v1, 15
  %v3 = and i64 %v2, -16
  %v4 = call i64 @ptxc.malloc(i64 %v3)
  ret i64 %v4
}

define internal i64 @ptxc.malloc(i64 %a0) alwaysinline convergent norecurse nounwind "denormal-fp-math-f32"="dynamic" {
entry:
  %v1 = getelementptr i8, ptr addrspace(4) @ptxc.channel, i64 8
  %v2 = load i64, ptr addrspace(4) %v1, align 8
  %v3 = icmp ne i64 %v2, 0
  br i1 %v3, label %then.4, label %after.5
then.4:
  %v6 = load i64, ptr addrspace(4) @ptxc.channel, align 8
  %v7 = icmp ne i64 %v6, 0
  br i1 %v7, label %then.8, label %after.9
then.8:
  %v10 = inttoptr i64 %v6 to ptr addrspace(1)
  %v11 = getelementptr i8, ptr addrspace(1) %v10, i64 4
  store atomic i32 1, ptr addrspace(1) %v11 release, align 4
  fence seq_cst
  br label %after.9
after.9:
  br label %after.5
after.5:
  %v12 = select i1 %v3, i64 0, i64 %a0
  %v13 = call i64 @__ockl_dm_alloc(i64 %v12)
  ret i64 %v13
}

!llvm.module.flags = !{!0}
!0 = !{i32 1, !"amdhsa_code_object_version", i32 500}
