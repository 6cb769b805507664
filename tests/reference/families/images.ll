; Written by ptxc 0.2.0 for gfx1100 (reference format 1)
target datalayout = "e-m:e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-p7:160:256:256:32-p8:128:128:128:48-p9:192:256:256:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7:8:9"
target triple = "amdgcn-amd-amdhsa"

define protected amdgpu_kernel void @images(i64 %p0, i64 %p1, i32 %p2) convergent nounwind "no-builtins" "uniform-work-group-size"="true" "amdgpu-no-queue-ptr" "amdgpu-no-multigrid-sync-arg" "amdgpu-no-default-queue" "amdgpu-no-completion-action" "amdgpu-no-lds-kernel-id" "amdgpu-no-cluster-id-x" "amdgpu-no-cluster-id-y" "amdgpu-no-cluster-id-z" "amdgpu-no-heap-ptr" "amdgpu-no-hostcall-ptr" "amdgpu-no-dispatch-ptr" "amdgpu-no-dispatch-id" "amdgpu-no-implicitarg-ptr" "amdgpu-no-workitem-id-x" "amdgpu-no-workitem-id-y" "amdgpu-no-workitem-id-z" "amdgpu-no-workgroup-id-x" "amdgpu-no-workgroup-id-y" "amdgpu-no-workgroup-id-z" "amdgpu-no-flat-scratch-init" "amdgpu-agpr-alloc"="0" norecurse "amdgpu-flat-work-group-size"="1,1024" {
bb..entry:
  ; ptx:6  .visible .entry images(.param .u64 out, .param .u64 surface, .param .u32 x)
  br label %bb.entry.0
bb.entry.0:
  ; ptx:9  ld.param.u64 %a0, [out];
  ; ptx:10  ld.param.u64 %a1, [surface];
  ; ptx:11  ld.param.u32 %r0, [x];
  ; ptx:12  suq.width.b32 %r1, [%a1];
  %v1 = inttoptr i64 %p1 to ptr addrspace(4)
  %v2 = getelementptr i8, ptr addrspace(4) %v1, i64 4
  %v3 = load i32, ptr addrspace(4) %v2, align 4, !invariant.load !{}
  %v4 = and i32 %v3, 128
  %v5 = icmp ne i32 %v4, 0
  %v6 = getelementptr i8, ptr addrspace(4) %v1, i64 28
  %v7 = load i32, ptr addrspace(4) %v6, align 4, !invariant.load !{}
  %v8 = select i1 %v5, i32 %v7, i32 0
  %v9 = getelementptr i8, ptr addrspace(4) %v1, i64 16
  %v10 = load i32, ptr addrspace(4) %v9, align 4, !invariant.load !{}
  ; ptx:13  sust.b.1d.b32.zero [%a1, {%r0}], {%r1};
  %v11 = inttoptr i64 %p1 to ptr addrspace(4)
  call void @ptxc.sust.b.1d.b32.zero(ptr addrspace(4) %v11, i32 %p2, i32 %v10)
  ; ptx:14  ret;
  ret void
}

define internal void @ptxc.sust.b.1d.b32.zero(ptr addrspace(4) %a0, i32 %a1, i32 %a2) alwaysinline convergent norecurse nounwind "denormal-fp-math-f32"="dynamic" {
entry:
  %v1 = getelementptr i8, ptr addrspace(4) %a0, i64 16
  %v2 = load i32, ptr addrspace(4) %v1, align 4, !invariant.load !{}
  %v3 = ashr i32 %a1, 2
  %v4 = getelementptr i8, ptr addrspace(4) %a0, i64 44
  %v5 = load i32, ptr addrspace(4) %v4, align 4, !invariant.load !{}
  %v6 = getelementptr i8, ptr addrspace(4) %a0, i64 48
  %v7 = load i32, ptr addrspace(4) %v6, align 4, !invariant.load !{}
  %v8 = mul i32 %v5, %v7
  %v9 = mul i32 %v2, %v8
  %v10 = lshr i32 %v9, 2
  %v11 = icmp ult i32 %v3, %v10
  br i1 %v11, label %then.12, label %after.13
then.12:
  %v14 = getelementptr i8, ptr addrspace(4) %a0, i64 8
  %v15 = load ptr addrspace(1), ptr addrspace(4) %v14, align 8, !invariant.load !{}
  %v16 = zext i32 %v3 to i64
  %v17 = mul i64 %v16, 4
  %v18 = getelementptr i8, ptr addrspace(1) %v15, i64 %v17
  store i32 %a2, ptr addrspace(1) %v18, align 4
  br label %after.13
after.13:
  ret void
}

!llvm.module.flags = !{!0}
!0 = !{i32 1, !"amdhsa_code_object_version", i32 500}
