; Written by ptxc 0.2.0 for gfx942 (reference format 1)
target datalayout = "e-m:e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-p7:160:256:256:32-p8:128:128:128:48-p9:192:256:256:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7:8:9"
target triple = "amdgcn-amd-amdhsa"

declare <4 x float> @llvm.amdgcn.mfma.f32.16x16x16f16(<4 x half>, <4 x half>, <4 x float>, i32, i32, i32)
declare i1 @llvm.amdgcn.init.whole.wave()
declare i32 @llvm.amdgcn.ds.bpermute(i32, i32)
declare i32 @llvm.amdgcn.mbcnt.hi(i32, i32)
declare i32 @llvm.amdgcn.mbcnt.lo(i32, i32)
declare i32 @llvm.amdgcn.update.dpp.i32(i32, i32, i32, i32, i32, i1)
declare i64 @llvm.amdgcn.ballot.i64(i1)

define protected amdgpu_kernel void @matrix(i64 %p0, i32 %p1, i32 %p2) convergent nounwind "no-builtins" "uniform-work-group-size"="true" "amdgpu-no-queue-ptr" "amdgpu-no-multigrid-sync-arg" "amdgpu-no-default-queue" "amdgpu-no-completion-action" "amdgpu-no-lds-kernel-id" "amdgpu-no-cluster-id-x" "amdgpu-no-cluster-id-y" "amdgpu-no-cluster-id-z" "amdgpu-no-heap-ptr" "amdgpu-no-hostcall-ptr" "amdgpu-no-dispatch-ptr" "amdgpu-no-dispatch-id" "amdgpu-no-implicitarg-ptr" "amdgpu-no-workitem-id-x" "amdgpu-no-workitem-id-y" "amdgpu-no-workitem-id-z" "amdgpu-no-workgroup-id-x" "amdgpu-no-workgroup-id-y" "amdgpu-no-workgroup-id-z" "amdgpu-no-flat-scratch-init" "amdgpu-agpr-alloc"="0" norecurse "amdgpu-flat-work-group-size"="1,1024" {
"bb.#21":
  ; ptx:6  .visible .entry matrix(.param .u64 out, .param .u32 x, .param .f32 c)
  %v1 = call i1 @llvm.amdgcn.init.whole.wave()
  %v2 = call i64 @llvm.amdgcn.ballot.i64(i1 %v1)
  %v3 = icmp eq i64 %v2, 4294967295
  %v4 = call i32 @llvm.amdgcn.mbcnt.lo(i32 -1, i32 0)
  %v5 = call i32 @llvm.amdgcn.mbcnt.hi(i32 -1, i32 %v4)
  %v6 = sub i32 %v5, 32
  %v7 = select i1 %v3, i32 %v6, i32 -1
  %v8 = select i1 %v1, i32 %v5, i32 %v7
  %v9 = icmp sge i32 %v8, 0
  br i1 %v9, label %bb..entry, label %"bb.#20"
"bb.#20":
  ; ptx:6  .visible .entry matrix(.param .u64 out, .param .u32 x, .param .f32 c)
  ret void
bb..entry:
  ; ptx:6  .visible .entry matrix(.param .u64 out, .param .u32 x, .param .f32 c)
  br label %bb.entry.0
bb.entry.0:
  ; ptx:12  mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%f1, %f2, %f3, %f4}, {%r0, %r0}, {%r0}, {%f0, %f0, %f0, %f0};
  %v10 = call i32 @llvm.amdgcn.mbcnt.lo(i32 -1, i32 0)
  %v11 = call i32 @llvm.amdgcn.mbcnt.hi(i32 -1, i32 %v10)
  %v12 = and i32 %v11, 15
  %v13 = mul i32 %v12, 16
  %v14 = lshr i32 %v11, 4
  %v15 = and i32 %v14, 3
  %v16 = mul i32 %v15, 4
  %v17 = add i32 %v13, %v16
  %v18 = call i32 @llvm.amdgcn.ds.bpermute(i32 %v17, i32 %p1)
  %v19 = call i32 @llvm.amdgcn.update.dpp.i32(i32 %v18, i32 %v18, i32 280, i32 15, i32 12, i1 false)
  %v20 = call i32 @llvm.amdgcn.update.dpp.i32(i32 %v18, i32 %v18, i32 264, i32 15, i32 3, i1 false)
  %v21 = and i32 %v11, 1
  %v22 = mul i32 %v21, 16
  %v23 = lshr i32 %v11, 2
  %v24 = and i32 %v23, 3
  %v25 = mul i32 %v24, 32
  %v26 = lshr i32 %v11, 4
  %v27 = and i32 %v26, 3
  %v28 = mul i32 %v27, 4
  %v29 = add i32 %v22, %v25
  %v30 = add i32 %v29, %v28
  %v31 = call i32 @llvm.amdgcn.ds.bpermute(i32 %v30, i32 %p1)
  %v32 = add i32 %v30, 128
  %v33 = call i32 @llvm.amdgcn.ds.bpermute(i32 %v32, i32 %p1)
  %v34 = call i32 @llvm.amdgcn.ds.bpermute(i32 %v17, i32 %p2)
  %v35 = call i32 @llvm.amdgcn.update.dpp.i32(i32 %v34, i32 %v34, i32 280, i32 15, i32 12, i1 false)
  %v36 = call i32 @llvm.amdgcn.update.dpp.i32(i32 %v34, i32 %v34, i32 264, i32 15, i32 3, i1 false)
  %v37 = insertelement <2 x i32> poison, i32 %v31, i32 0
  %v38 = insertelement <2 x i32> %v37, i32 0, i32 1
  %v39 = bitcast <2 x i32> %v38 to <4 x half>
  %v40 = insertelement <2 x i32> poison, i32 %v19, i32 0
  %v41 = insertelement <2 x i32> %v40, i32 0, i32 1
  %v42 = bitcast <2 x i32> %v41 to <4 x half>
  %v43 = insertelement <4 x i32> poison, i32 %v35, i32 0
  %v44 = insertelement <4 x i32> %v43, i32 %v35, i32 1
  %v45 = insertelement <4 x i32> %v44, i32 %v35, i32 2
  %v46 = insertelement <4 x i32> %v45, i32 %v35, i32 3
  %v47 = bitcast <4 x i32> %v46 to <4 x float>
  %v48 = call <4 x float> @llvm.amdgcn.mfma.f32.16x16x16f16(<4 x half> %v39, <4 x half> %v42, <4 x float> %v47, i32 0, i32 0, i32 0)
  %v49 = bitcast <4 x float> %v48 to <4 x i32>
  %v50 = extractelement <4 x i32> %v49, i32 0
  %v51 = extractelement <4 x i32> %v49, i32 1
  %v52 = extractelement <4 x i32> %v49, i32 2
  %v53 = extractelement <4 x i32> %v49, i32 3
  %v54 = insertelement <2 x i32> poison, i32 %v33, i32 0
  %v55 = insertelement <2 x i32> %v54, i32 0, i32 1
  %v56 = bitcast <2 x i32> %v55 to <4 x half>
  %v57 = insertelement <2 x i32> poison, i32 %v20, i32 0
  %v58 = insertelement <2 x i32> %v57, i32 0, i32 1
  %v59 = bitcast <2 x i32> %v58 to <4 x half>
  %v60 = insertelement <4 x i32> poison, i32 %v36, i32 0
  %v61 = insertelement <4 x i32> %v60, i32 %v36, i32 1
  %v62 = insertelement <4 x i32> %v61, i32 %v36, i32 2
  %v63 = insertelement <4 x i32> %v62, i32 %v36, i32 3
  %v64 = bitcast <4 x i32> %v63 to <4 x float>
  %v65 = call <4 x float> @llvm.amdgcn.mfma.f32.16x16x16f16(<4 x half> %v56, <4 x half> %v59, <4 x float> %v64, i32 0, i32 0, i32 0)
  %v66 = bitcast <4 x float> %v65 to <4 x i32>
  %v67 = extractelement <4 x i32> %v66, i32 0
  %v68 = extractelement <4 x i32> %v66, i32 1
  %v69 = extractelement <4 x i32> %v66, i32 2
  %v70 = extractelement <4 x i32> %v66, i32 3
  %v71 = call i32 @llvm.amdgcn.update.dpp.i32(i32 %v50, i32 %v67, i32 280, i32 15, i32 12, i1 false)
  %v72 = call i32 @llvm.amdgcn.update.dpp.i32(i32 %v67, i32 %v50, i32 264, i32 15, i32 3, i1 false)
  %v73 = call i32 @llvm.amdgcn.update.dpp.i32(i32 %v51, i32 %v68, i32 280, i32 15, i32 12, i1 false)
  %v74 = call i32 @llvm.amdgcn.update.dpp.i32(i32 %v68, i32 %v51, i32 264, i32 15, i32 3, i1 false)
  %v75 = call i32 @llvm.amdgcn.update.dpp.i32(i32 %v52, i32 %v69, i32 280, i32 15, i32 12, i1 false)
  %v76 = call i32 @llvm.amdgcn.update.dpp.i32(i32 %v69, i32 %v52, i32 264, i32 15, i32 3, i1 false)
  %v77 = call i32 @llvm.amdgcn.update.dpp.i32(i32 %v53, i32 %v70, i32 280, i32 15, i32 12, i1 false)
  %v78 = call i32 @llvm.amdgcn.update.dpp.i32(i32 %v70, i32 %v53, i32 264, i32 15, i32 3, i1 false)
  %v79 = and i32 %v11, 3
  %v80 = mul i32 %v79, 64
  %v81 = lshr i32 %v11, 2
  %v82 = and i32 %v81, 15
  %v83 = mul i32 %v82, 4
  %v84 = add i32 %v80, %v83
  %v85 = call i32 @llvm.amdgcn.ds.bpermute(i32 %v84, i32 %v71)
  %v86 = call i32 @llvm.amdgcn.ds.bpermute(i32 %v84, i32 %v73)
  %v87 = call i32 @llvm.amdgcn.ds.bpermute(i32 %v84, i32 %v72)
  %v88 = call i32 @llvm.amdgcn.ds.bpermute(i32 %v84, i32 %v74)
  ; ptx:13  st.global.v4.f32 [%a0], {%f1, %f2, %f3, %f4};
  %v89 = inttoptr i64 %p0 to ptr addrspace(1)
  %v90 = bitcast i32 %v85 to float
  %v91 = bitcast i32 %v86 to float
  %v92 = bitcast i32 %v87 to float
  %v93 = bitcast i32 %v88 to float
  %v94 = insertelement <4 x float> poison, float %v90, i32 0
  %v95 = insertelement <4 x float> %v94, float %v91, i32 1
  %v96 = insertelement <4 x float> %v95, float %v92, i32 2
  %v97 = insertelement <4 x float> %v96, float %v93, i32 3
  store <4 x float> %v97, ptr addrspace(1) %v89, align 16
  ; ptx:14  ret;
  ret void
}

!llvm.module.flags = !{!0}
!0 = !{i32 1, !"amdhsa_code_object_version", i32 500}
