/* Publications: the stream behind each handle, and the rejections that reach it. */
#pragma once

#include "client/resources/notice.h"

extern const struct rj_resource_kind rj_shared_publication_kind;
extern const struct rj_resource_kind rj_exclusive_publication_kind;

/* NULL gives NULL. It needs no lock. */
struct rj_resource *rj_publication_resource(struct rj_publication *handle);

/* For RJ_EVENT_PUBLICATION_ERROR. */
void rj_publications_on_error(struct rj_resources *all, struct rj_notices *notices,
                              const struct rj_event *event);
