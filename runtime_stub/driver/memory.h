/* What the files about memory share. */
#pragma once
#include "driver/driver.h"

enum kind { UNKNOWN, DEVICE, PINNED, REGISTERED, MAPPED, POOLED, OPENED };

struct allocation {
    CUdeviceptr address;
    size_t size;
    enum kind kind;
    CUcontext context; /* NULL for a mapping and a pool's memory, which outlive contexts */
    /* Frees it, at once or in a stream's order. NULL where the kind tells how. */
    int (*release)(const struct allocation *, const CUstream *);
    void *origin; /* its pool, physical memory or opening, or the whole that it is part of */
    uint64_t id;
    bool is_synchronous;
    struct allocation *next, **previous;
};

/* allocation.c. The first frees the memory if it fails. */
CUresult remember(struct allocation allocation);
/* A copy of what holds the address. */
struct allocation allocation_at(const void *address);
/* The same, but it is forgotten if it starts there and is of that kind. */
struct allocation take_allocation(CUdeviceptr address, enum kind kind);
bool set_synchronous(CUdeviceptr address, bool is_synchronous);

/* virtual.c */
struct physical {
    hipMemGenericAllocationHandle_t hip;
    CUmemAllocationProp kind;
    _Atomic int users; /* the program's handles, and the mappings */
};

struct pool {
    CUmemPoolProps kind;
    hipMemPool_t hip;      /* where it is HIP's: pinned, on a device, and this process's */
    struct blocks *blocks; /* where it is the stub's; an imported pool has neither */
    _Atomic int users;     /* the program, and the allocations */
    bool is_default;
    _Atomic uint8_t access[]; /* for each device */
};

/* pool.c. A new one has no memory behind it, as an imported one has not. */
CUresult new_pool(CUmemoryPool *made, const CUmemPoolProps *kind);
void leave_pool(CUmemoryPool pool);

/* blocks.c: the pools that HIP lacks. */
struct blocks *new_blocks(const CUmemPoolProps *kind);
void delete_blocks(struct blocks *blocks);
int take_block(CUdeviceptr *address, struct blocks *blocks, size_t size, CUstream stream);
int return_block(struct blocks *blocks, CUdeviceptr address, const CUstream *stream);
void trim_blocks(struct blocks *blocks, size_t kept);
CUresult blocks_attribute(struct blocks *blocks, int attribute, void *value, bool sets);
