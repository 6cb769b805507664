; Written by ptxc 0.2.0 for gfx1100 (reference format 1)
target datalayout = "e-m:e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-p7:160:256:256:32-p8:128:128:128:48-p9:192:256:256:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7:8:9"
target triple = "amdgcn-amd-amdhsa"

declare <8 x float> @llvm.amdgcn.wmma.f32.16x16x16.f16.v8f32.v16f16(<16 x half>, <16 x half>, <8 x float>)
declare i1 @llvm.amdgcn.inverse.ballot.i32(i32)
declare i32 @llvm.amdgcn.ds.bpermute(i32, i32)
declare i32 @llvm.amdgcn.mbcnt.lo(i32, i32)
declare i32 @llvm.amdgcn.update.dpp.i32(i32, i32, i32, i32, i32, i1)

define protected amdgpu_kernel void @matrix(i64 %p0, i32 %p1, i32 %p2) convergent nounwind "no-builtins" "uniform-work-group-size"="true" "amdgpu-no-queue-ptr" "amdgpu-no-multigrid-sync-arg" "amdgpu-no-default-queue" "amdgpu-no-completion-action" "amdgpu-no-lds-kernel-id" "amdgpu-no-cluster-id-x" "amdgpu-no-cluster-id-y" "amdgpu-no-cluster-id-z" "amdgpu-no-heap-ptr" "amdgpu-no-hostcall-ptr" "amdgpu-no-dispatch-ptr" "amdgpu-no-dispatch-id" "amdgpu-no-implicitarg-ptr" "amdgpu-no-workitem-id-x" "amdgpu-no-workitem-id-y" "amdgpu-no-workitem-id-z" "amdgpu-no-workgroup-id-x" "amdgpu-no-workgroup-id-y" "amdgpu-no-workgroup-id-z" "amdgpu-no-flat-scratch-init" "amdgpu-agpr-alloc"="0" norecurse "amdgpu-flat-work-group-size"="1,1024" {
bb..entry:
  ; ptx:6  .visible .entry matrix(.param .u64 out, .param .u32 x, .param .f32 c)
  br label %bb.entry.0
bb.entry.0:
  ; ptx:12  mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%f1, %f2, %f3, %f4}, {%r0, %r0}, {%r0}, {%f0, %f0, %f0, %f0};
  %v1 = call i1 @llvm.amdgcn.inverse.ballot.i32(i32 1431655765)
  %v2 = call i32 @llvm.amdgcn.update.dpp.i32(i32 0, i32 %p1, i32 353, i32 15, i32 15, i1 true)
  %v3 = select i1 %v1, i32 %p1, i32 %v2
  %v4 = call i1 @llvm.amdgcn.inverse.ballot.i32(i32 -1431655766)
  %v5 = call i32 @llvm.amdgcn.update.dpp.i32(i32 0, i32 %p1, i32 353, i32 15, i32 15, i1 true)
  %v6 = select i1 %v4, i32 %p1, i32 %v5
  %v7 = call i32 @llvm.amdgcn.mbcnt.lo(i32 -1, i32 0)
  %v8 = and i32 %v7, 7
  %v9 = mul i32 %v8, 16
  %v10 = lshr i32 %v7, 3
  %v11 = and i32 %v10, 1
  %v12 = mul i32 %v11, 4
  %v13 = add i32 %v9, %v12
  %v14 = call i32 @llvm.amdgcn.ds.bpermute(i32 %v13, i32 %v3)
  %v15 = call i32 @llvm.amdgcn.ds.bpermute(i32 %v13, i32 %v6)
  %v16 = add i32 %v13, 8
  %v17 = call i32 @llvm.amdgcn.ds.bpermute(i32 %v16, i32 %v3)
  %v18 = add i32 %v13, 8
  %v19 = call i32 @llvm.amdgcn.ds.bpermute(i32 %v18, i32 %v6)
  %v20 = and i32 %v7, 1
  %v21 = mul i32 %v20, 64
  %v22 = lshr i32 %v7, 1
  %v23 = and i32 %v22, 3
  %v24 = mul i32 %v23, 16
  %v25 = add i32 %v21, %v24
  %v26 = call i32 @llvm.amdgcn.ds.bpermute(i32 %v25, i32 %p1)
  %v27 = add i32 %v25, 4
  %v28 = call i32 @llvm.amdgcn.ds.bpermute(i32 %v27, i32 %p1)
  %v29 = add i32 %v25, 8
  %v30 = call i32 @llvm.amdgcn.ds.bpermute(i32 %v29, i32 %p1)
  %v31 = add i32 %v25, 12
  %v32 = call i32 @llvm.amdgcn.ds.bpermute(i32 %v31, i32 %p1)
  %v33 = and i32 %v7, 7
  %v34 = mul i32 %v33, 16
  %v35 = lshr i32 %v7, 3
  %v36 = and i32 %v35, 3
  %v37 = mul i32 %v36, 4
  %v38 = add i32 %v34, %v37
  %v39 = call i32 @llvm.amdgcn.ds.bpermute(i32 %v38, i32 %p2)
  %v40 = call i32 @llvm.amdgcn.update.dpp.i32(i32 %v39, i32 %v39, i32 280, i32 15, i32 12, i1 false)
  %v41 = call i32 @llvm.amdgcn.update.dpp.i32(i32 %v39, i32 %v39, i32 264, i32 15, i32 3, i1 false)
  %v42 = insertelement <8 x i32> poison, i32 %v26, i32 0
  %v43 = insertelement <8 x i32> %v42, i32 %v28, i32 1
  %v44 = insertelement <8 x i32> %v43, i32 %v30, i32 2
  %v45 = insertelement <8 x i32> %v44, i32 %v32, i32 3
  %v46 = insertelement <8 x i32> %v45, i32 0, i32 4
  %v47 = insertelement <8 x i32> %v46, i32 0, i32 5
  %v48 = insertelement <8 x i32> %v47, i32 0, i32 6
  %v49 = insertelement <8 x i32> %v48, i32 0, i32 7
  %v50 = bitcast <8 x i32> %v49 to <16 x half>
  %v51 = insertelement <8 x i32> poison, i32 %v14, i32 0
  %v52 = insertelement <8 x i32> %v51, i32 %v15, i32 1
  %v53 = insertelement <8 x i32> %v52, i32 %v17, i32 2
  %v54 = insertelement <8 x i32> %v53, i32 %v19, i32 3
  %v55 = insertelement <8 x i32> %v54, i32 0, i32 4
  %v56 = insertelement <8 x i32> %v55, i32 0, i32 5
  %v57 = insertelement <8 x i32> %v56, i32 0, i32 6
  %v58 = insertelement <8 x i32> %v57, i32 0, i32 7
  %v59 = bitcast <8 x i32> %v58 to <16 x half>
  %v60 = insertelement <8 x i32> poison, i32 %v40, i32 0
  %v61 = insertelement <8 x i32> %v60, i32 %v40, i32 1
  %v62 = insertelement <8 x i32> %v61, i32 %v41, i32 2
  %v63 = insertelement <8 x i32> %v62, i32 %v41, i32 3
  %v64 = insertelement <8 x i32> %v63, i32 %v40, i32 4
  %v65 = insertelement <8 x i32> %v64, i32 %v40, i32 5
  %v66 = insertelement <8 x i32> %v65, i32 %v41, i32 6
  %v67 = insertelement <8 x i32> %v66, i32 %v41, i32 7
  %v68 = bitcast <8 x i32> %v67 to <8 x float>
  %v69 = call <8 x float> @llvm.amdgcn.wmma.f32.16x16x16.f16.v8f32.v16f16(<16 x half> %v50, <16 x half> %v59, <8 x float> %v68)
  %v70 = bitcast <8 x float> %v69 to <8 x i32>
  %v71 = extractelement <8 x i32> %v70, i32 0
  %v72 = extractelement <8 x i32> %v70, i32 1
  %v73 = extractelement <8 x i32> %v70, i32 2
  %v74 = extractelement <8 x i32> %v70, i32 3
  %v75 = extractelement <8 x i32> %v70, i32 4
  %v76 = extractelement <8 x i32> %v70, i32 5
  %v77 = extractelement <8 x i32> %v70, i32 6
  %v78 = extractelement <8 x i32> %v70, i32 7
  %v79 = call i32 @llvm.amdgcn.update.dpp.i32(i32 %v71, i32 %v73, i32 280, i32 15, i32 12, i1 false)
  %v80 = call i32 @llvm.amdgcn.update.dpp.i32(i32 %v73, i32 %v71, i32 264, i32 15, i32 3, i1 false)
  %v81 = call i32 @llvm.amdgcn.update.dpp.i32(i32 %v72, i32 %v74, i32 280, i32 15, i32 12, i1 false)
  %v82 = call i32 @llvm.amdgcn.update.dpp.i32(i32 %v74, i32 %v72, i32 264, i32 15, i32 3, i1 false)
  %v83 = call i32 @llvm.amdgcn.update.dpp.i32(i32 %v75, i32 %v77, i32 280, i32 15, i32 12, i1 false)
  %v84 = call i32 @llvm.amdgcn.update.dpp.i32(i32 %v77, i32 %v75, i32 264, i32 15, i32 3, i1 false)
  %v85 = call i32 @llvm.amdgcn.update.dpp.i32(i32 %v76, i32 %v78, i32 280, i32 15, i32 12, i1 false)
  %v86 = call i32 @llvm.amdgcn.update.dpp.i32(i32 %v78, i32 %v76, i32 264, i32 15, i32 3, i1 false)
  %v87 = and i32 %v7, 3
  %v88 = mul i32 %v87, 32
  %v89 = lshr i32 %v7, 2
  %v90 = and i32 %v89, 7
  %v91 = mul i32 %v90, 4
  %v92 = add i32 %v88, %v91
  %v93 = call i32 @llvm.amdgcn.ds.bpermute(i32 %v92, i32 %v79)
  %v94 = call i32 @llvm.amdgcn.ds.bpermute(i32 %v92, i32 %v81)
  %v95 = call i32 @llvm.amdgcn.ds.bpermute(i32 %v92, i32 %v80)
  %v96 = call i32 @llvm.amdgcn.ds.bpermute(i32 %v92, i32 %v82)
  ; ptx:13  st.global.v4.f32 [%a0], {%f1, %f2, %f3, %f4};
  %v97 = inttoptr i64 %p0 to ptr addrspace(1)
  %v98 = bitcast i32 %v93 to float
  %v99 = bitcast i32 %v94 to float
  %v100 = bitcast i32 %v95 to float
  %v101 = bitcast i32 %v96 to float
  %v102 = insertelement <4 x float> poison, float %v98, i32 0
  %v103 = insertelement <4 x float> %v102, float %v99, i32 1
  %v104 = insertelement <4 x float> %v103, float %v100, i32 2
  %v105 = insertelement <4 x float> %v104, float %v101, i32 3
  store <4 x float> %v105, ptr addrspace(1) %v97, align 16
  ; ptx:14  ret;
  ret void
}

!llvm.module.flags = !{!0}
!0 = !{i32 1, !"amdhsa_code_object_version", i32 500}
