/* The launch attributes that a stream or a kernel node has been given. */
#pragma once
#include "common/list.h"
#include "driver/driver.h"

typedef LIST(CUlaunchAttribute) Attributes;

enum bearer { STREAM = 1, KERNEL_NODE = 2 };

bool bears(enum bearer bearer, int id);
CUlaunchAttribute *attribute_in(Attributes of, int id);
/* One that was never set has its default. */
CUresult get_attribute(CUlaunchAttributeValue *value, Attributes of, enum bearer bearer, int id);
CUresult set_attribute(Attributes *of, enum bearer bearer, int id,
                       const CUlaunchAttributeValue *value);
CUresult copy_attributes(Attributes *to, Attributes from);
