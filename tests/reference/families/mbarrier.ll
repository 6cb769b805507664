; Written by ptxc 0.2.0 for gfx1100 (reference format 1)
target datalayout = "e-m:e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-p7:160:256:256:32-p8:128:128:128:48-p9:192:256:256:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7:8:9"
target triple = "amdgcn-amd-amdhsa"

@gate = internal addrspace(3) global [8 x i8] poison, align 8

define protected amdgpu_kernel void @mbarrier(i64 %p0) convergent nounwind "no-builtins" "uniform-work-group-size"="true" "amdgpu-no-queue-ptr" "amdgpu-no-multigrid-sync-arg" "amdgpu-no-default-queue" "amdgpu-no-completion-action" "amdgpu-no-lds-kernel-id" "amdgpu-no-cluster-id-x" "amdgpu-no-cluster-id-y" "amdgpu-no-cluster-id-z" "amdgpu-no-heap-ptr" "amdgpu-no-hostcall-ptr" "amdgpu-no-dispatch-ptr" "amdgpu-no-dispatch-id" "amdgpu-no-implicitarg-ptr" "amdgpu-no-workitem-id-x" "amdgpu-no-workitem-id-y" "amdgpu-no-workitem-id-z" "amdgpu-no-workgroup-id-x" "amdgpu-no-workgroup-id-y" "amdgpu-no-workgroup-id-z" "amdgpu-no-flat-scratch-init" "amdgpu-agpr-alloc"="0" norecurse "amdgpu-flat-work-group-size"="1,1024" {
bb..entry:
  ; ptx:8  .visible .entry mbarrier(.param .u64 out)
  br label %bb.entry.0
bb.entry.0:
  ; ptx:11  ld.param.u64 %a0, [out];
  ; ptx:12  mbarrier.init.shared.b64 [gate], 1;
  store i64 1048577, ptr addrspace(3) @gate, align 8
  ; ptx:13  mbarrier.arrive.shared.b64 %a1, [gate];
  %v1 = call i64 @ptxc.mbarrier.change(ptr addrspace(3) @gate, i32 1, i32 0, i32 0)
  ; ptx:14  st.global.b64 [%a0], %a1;
  %v2 = inttoptr i64 %p0 to ptr addrspace(1)
  store i64 %v1, ptr addrspace(1) %v2, align 8
  ; ptx:15  ret;
  ret void
}

define internal i64 @ptxc.mbarrier.change(ptr addrspace(3) %a0, i32 %a1, i32 %a2, i32 %a3) alwaysinline convergent norecurse nounwind "denormal-fp-math-f32"="dynamic" {
entry:
  %v1 = sext i32 %a1 to i64
  %v2 = sext i32 %a2 to i64
  %v3 = sext i32 %a3 to i64
  br label %loop.4
loop.4:
  %v6 = load atomic i64, ptr addrspace(3) %a0 syncscope("workgroup") monotonic, align 8
  %v7 = sub i64 %v6, %v1
  %v8 = and i64 %v7, 1048575
  %v9 = lshr i64 %v6, 20
  %v10 = sub i64 %v9, %v2
  %v11 = and i64 %v10, 1048575
  %v12 = lshr i64 %v6, 40
  %v13 = add i64 %v12, %v3
  %v14 = and i64 %v13, 8388607
  %v15 = and i64 %v6, -9223372036854775808
  %v16 = or i64 %v8, %v14
  %v17 = icmp eq i64 %v16, 0
  %v18 = shl i64 %v14, 40
  %v19 = or i64 %v8, %v18
  %v20 = or i64 %v19, %v15
  %v21 = xor i64 %v15, -9223372036854775808
  %v22 = or i64 %v11, %v21
  %v23 = select i1 %v17, i64 %v22, i64 %v20
  %v24 = shl i64 %v11, 20
  %v25 = or i64 %v23, %v24
  %v26 = cmpxchg ptr addrspace(3) %a0, i64 %v6, i64 %v25 syncscope("workgroup") acq_rel monotonic
  %v27 = extractvalue { i64, i1 } %v26, 1
  br i1 %v27, label %after.5, label %stay.28
stay.28:
  br label %loop.4
after.5:
  ret i64 %v6
}

!llvm.module.flags = !{!0}
!0 = !{i32 1, !"amdhsa_code_object_version", i32 500}
