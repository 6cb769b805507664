; Written by ptxc 0.2.0 for gfx1100 (reference format 1)
target datalayout = "e-m:e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-p7:160:256:256:32-p8:128:128:128:48-p9:192:256:256:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7:8:9"
target triple = "amdgcn-amd-amdhsa"

@tile = internal addrspace(3) global [64 x i8] poison, align 16

define protected amdgpu_kernel void @bulk(i64 %p0) convergent nounwind "no-builtins" "uniform-work-group-size"="true" "amdgpu-no-queue-ptr" "amdgpu-no-multigrid-sync-arg" "amdgpu-no-default-queue" "amdgpu-no-completion-action" "amdgpu-no-lds-kernel-id" "amdgpu-no-cluster-id-x" "amdgpu-no-cluster-id-y" "amdgpu-no-cluster-id-z" "amdgpu-no-heap-ptr" "amdgpu-no-hostcall-ptr" "amdgpu-no-dispatch-ptr" "amdgpu-no-dispatch-id" "amdgpu-no-implicitarg-ptr" "amdgpu-no-workitem-id-x" "amdgpu-no-workitem-id-y" "amdgpu-no-workitem-id-z" "amdgpu-no-workgroup-id-x" "amdgpu-no-workgroup-id-y" "amdgpu-no-workgroup-id-z" "amdgpu-no-flat-scratch-init" "amdgpu-agpr-alloc"="0" norecurse "amdgpu-flat-work-group-size"="1,1024" {
bb..entry:
  ; ptx:8  .visible .entry bulk(.param .u64 out)
  br label %bb.entry.0
bb.entry.0:
  ; ptx:11  ld.param.u64 %a0, [out];
  ; ptx:12  mov.u64 %a0, tile;
  ; ptx:13  st.bulk.weak.shared::cta [%a0], 64, 0;
  call void @ptxc.fill(ptr addrspace(3) @tile, i32 64)
  ; ptx:14  ret;
  ret void
}

define internal void @ptxc.fill(ptr addrspace(3) %a0, i32 %a1) alwaysinline convergent norecurse nounwind "denormal-fp-math-f32"="dynamic" {
entry:
  %cell.1 = alloca i32, addrspace(5)
  store i32 0, ptr addrspace(5) %cell.1, align 1
  br label %loop.2
loop.2:
  %v4 = load i32, ptr addrspace(5) %cell.1, align 1
  %v5 = icmp uge i32 %v4, %a1
  br i1 %v5, label %after.3, label %stay.6
stay.6:
  %v7 = getelementptr i8, ptr addrspace(3) %a0, i32 %v4
  store i64 0, ptr addrspace(3) %v7, align 8
  %v8 = add i32 %v4, 8
  store i32 %v8, ptr addrspace(5) %cell.1, align 1
  br label %loop.2
after.3:
  ret void
}

!llvm.module.flags = !{!0}
!0 = !{i32 1, !"amdhsa_code_object_version", i32 500}
