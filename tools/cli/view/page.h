#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdio.h>

/* Writes a snapshot for people, in ASCII. A narrow page leaves out some columns. */
void rj_page_write(FILE *output, const json_t *snapshot, bool is_narrow);
