/* The backend API, whose descriptors are lists of attributes. */
#pragma once
#include "cudnn/cudnn.h"

struct attribute {
    struct attribute *next;
    int name, type;
    int64_t count;
    _Alignas(8) char values[]; /* descriptors among them are final, and shared */
};

struct descriptor {
    _Atomic int users;
    int kind;
    bool is_final;
    struct attribute *attributes;
    struct graph_plan *plan; /* of an operation graph */
};
typedef struct descriptor Descriptor;

/* attributes.c. These take NULL for a descriptor that is missing. */
const struct attribute *attribute_of(const Descriptor *d, int name);
double number_of(const Descriptor *d, int name, double otherwise);
int64_t integer_of(const Descriptor *d, int name, int64_t otherwise);
void *pointer_of(const Descriptor *d, int name);
int value_size(int type);

/* graph.c. A graph has both engines, or none if it cannot be run. */
enum { DETERMINISTIC, FIRST_CHOICE, ENGINES };
struct graph_plan {
    int engines, offered; /* the second is not offered where it would run the same kernels */
    size_t workspace[ENGINES];
    struct operations *operations;
};
int plan_graph(Descriptor *graph);
void free_graph_plan(struct graph_plan *plan);
int execute_graph(struct dnn *dnn, const struct graph_plan *plan, int engine,
                  const Descriptor *pack);

/* pointwise.c */
void pointwise(Call *call, const Descriptor *kind, Tensor x, Tensor b, Tensor t, Tensor y);

/* serial.c: a descriptor as a JSON array of numbers, which is to be freed, and back. */
char *written(const Descriptor *d);
int read_back(void **made, const char *text, size_t length);
