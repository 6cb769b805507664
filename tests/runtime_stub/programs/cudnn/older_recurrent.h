/* dnn_recurrent.c's steps in the calls that cuDNN 9 has dropped. */
#pragma once

static cudnnTensorDescriptor_t xs[STEPS], ys[STEPS];
static cudnnFilterDescriptor_t filter;

static void describe(cudnnDropoutDescriptor_t dropout) {
    int hidden, projection;
    cudnnRNNBiasMode_t biases;
    cudnnMathType_t math;
    cudnnRNNClipMode_t clips;
    unsigned is_padded;
    OK(cudnnSetRNNDescriptor_v6(dnn, rnn, HIDDEN, net->layers, dropout, net->skips,
                                net->directions - 1, net->cell, 0, net->type == F64 ? F64 : F32));
    OK(cudnnGetRNNDescriptor_v6(dnn, rnn, &hidden, NULL, NULL, NULL, NULL, NULL, NULL, NULL));
    OK(cudnnSetRNNBiasMode(rnn, net->biases) ?: cudnnGetRNNBiasMode(rnn, &biases));
    OK(cudnnSetRNNMatrixMathType(rnn, CUDNN_FMA_MATH) ?: cudnnGetRNNMatrixMathType(rnn, &math));
    OK(cudnnSetRNNPaddingMode(rnn, net->layout != PACKED)
           ?: cudnnGetRNNPaddingMode(rnn, &is_padded));
    OK(cudnnSetRNNProjectionLayers(dnn, rnn, net->projection, 0));
    OK(cudnnGetRNNProjectionLayers(dnn, rnn, &projection, NULL));
    OK(cudnnRNNSetClip(dnn, rnn, net->clip > 0, 0, -net->clip, net->clip));
    OK(cudnnRNNGetClip(dnn, rnn, &clips, NULL, NULL, NULL));
    OK(hidden != HIDDEN || (int)biases != net->biases || math != CUDNN_FMA_MATH);
    OK(is_padded != (net->layout != PACKED) || projection != net->projection ||
       clips != !!net->clip);
    cudnnPersistentRNNPlan_t plan;
    OK(cudnnCreatePersistentRNNPlan(rnn, BATCH, net->type, &plan));
    OK(cudnnSetPersistentRNNPlan(rnn, plan) ?: cudnnDestroyPersistentRNNPlan(plan));
    EACH(t, STEPS) {
        int batch = net->layout == PACKED ? row(t + 1, 0) - row(t, 0) : BATCH;
        OK(cudnnCreateTensorDescriptor(&xs[t]) ?: cudnnCreateTensorDescriptor(&ys[t]));
        OK(cudnnSetTensorNdDescriptorEx(xs[t], 0, net->type, 3, (int[]){batch, net->input, 1}));
        OK(cudnnSetTensorNdDescriptorEx(ys[t], 0, net->type, 3, (int[]){batch, y.size[2], 1}));
    }
    OK(cudnnGetRNNParamsSize(dnn, rnn, *xs, &weight_bytes, net->type));
    OK(cudnnCreateFilterDescriptor(&filter));
    OK(cudnnSetFilterNdDescriptor(filter, net->type, 0, 3,
                                  (int[]){weight_bytes / bytes(net->type), 1, 1}));
}

static void find(int layer, int id, void **matrix, void **bias) {
    cudnnFilterDescriptor_t part;
    OK(cudnnCreateFilterDescriptor(&part));
    OK(cudnnGetRNNLinLayerMatrixParams(dnn, rnn, layer, *xs, filter, weights.data, id, part,
                                       matrix));
    OK(cudnnGetRNNLinLayerBiasParams(dnn, rnn, layer, *xs, filter, weights.data, id, part, bias));
}

#define BEFORE hx.d, STATE(hx), cx.d, cx.data
#define AFTER hy.d, hy.data, cy.d, cy.data
#define SLOPES_AFTER dhy.d, STATE(dhy), dcy.d, dcy.data
#define SLOPES_BEFORE dhx.d, dhx.data, dcx.d, dcx.data
#define WEIGHTS filter, weights.data
#define UNUSED NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL

static void run(bool trains) {
    cudnnRNNDataDescriptor_t in = sequences(net->input), result = sequences(y.size[2]);
    OK(cudnnGetRNNWorkspaceSize(dnn, rnn, STEPS, xs, &work));
    OK(cudnnGetRNNTrainingReserveSize(dnn, rnn, STEPS, xs, &kept));
    void *space = room(work), *reserve = room(kept);
    if (net->layout == PACKED && !trains) {
        OK(cudnnRNNForwardInference(dnn, rnn, STEPS, xs, x.data, BEFORE, WEIGHTS, ys, y.data, AFTER,
                                    space, work));
    } else if (net->layout == PACKED) {
        OK(cudnnRNNForwardTraining(dnn, rnn, STEPS, xs, x.data, BEFORE, WEIGHTS, ys, y.data, AFTER,
                                   space, work, reserve, kept));
        OK(cudnnRNNBackwardData(dnn, rnn, STEPS, ys, y.data, ys, dy.data, SLOPES_AFTER, WEIGHTS,
                                BEFORE, xs, dx.data, SLOPES_BEFORE, space, work, reserve, kept));
        OK(cudnnRNNBackwardWeights(dnn, rnn, STEPS, xs, x.data, hx.d, STATE(hx), ys, y.data, space,
                                   work, filter, dw.data, reserve, kept));
    } else if (!trains) {
        OK(cudnnRNNForwardInferenceEx(dnn, rnn, in, x.data, BEFORE, WEIGHTS, result, y.data, AFTER,
                                      UNUSED, space, work));
    } else {
        OK(cudnnRNNForwardTrainingEx(dnn, rnn, in, x.data, BEFORE, WEIGHTS, result, y.data, AFTER,
                                     UNUSED, space, work, reserve, kept));
        OK(cudnnRNNBackwardDataEx(dnn, rnn, result, y.data, result, dy.data, NULL, NULL,
                                  SLOPES_AFTER, WEIGHTS, BEFORE, in, dx.data, SLOPES_BEFORE, NULL,
                                  NULL, space, work, reserve, kept));
        OK(cudnnRNNBackwardWeightsEx(dnn, rnn, in, x.data, hx.d, STATE(hx), result, y.data, space,
                                     work, filter, dw.data, reserve, kept));
    }
}
