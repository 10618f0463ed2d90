/* For tests that need DPDK's memory (mbufs, tables) but no device and no huge pages. */
#pragma once

/* Starts EAL once, with `megabytes` of ordinary memory, or ends the process. */
void test_eal_start(int megabytes);
