#pragma once

#include <jansson.h>
#include <stdio.h>

/* Writes a snapshot in Prometheus's text format. With NULL, for no driver, ramjet_up is 0. */
void rj_metrics_write(FILE *output, const json_t *snapshot);
