/* The syntax of a properties file, as either of Aeron's drivers reads it and as editors save it.
 * Private to this folder. */
#pragma once

#include "shm/codec.h"
#include "shm/fault.h"

#define RJ_PROPERTIES_MAX (1024 * 1024)

/* `origin` is "<source>:<line>". The texts last only for the call. False ends the reading. */
typedef bool rj_property_handler(void *context, const char *origin, struct rj_text name,
                                 struct rj_text value, struct rj_fault *fault);

bool rj_properties_parse(const char *source, struct rj_text contents, rj_property_handler *handler,
                         void *context, struct rj_fault *fault);
