/* Each runs one file's tests, and returns the number that failed. */
#pragma once

int run_arp_tests(void);
int run_binder_tests(void);
int run_checksum_tests(void);
int run_class_tests(void);
int run_fragment_tests(void);
int run_input_tests(void);
int run_agent_tests(void);
int run_multicast_tests(void);
int run_sending_tests(void);
int run_limit_tests(void);
int run_watching_tests(void);
int run_trunk_tests(void);
