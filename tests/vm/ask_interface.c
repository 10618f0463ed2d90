/* Prints what a port that shares an interface with the kernel would learn of it: the index of its
 * bond, and whether the kernel has a VLAN on it. Its arguments are the interface and the VLAN. */
#include <stdio.h>
#include <stdlib.h>

#include "dpdk_driver/ethdev/netdev.h"

int main(int count, char **arguments)
{
    struct rj_netdev netdev;
    struct rj_fault fault = {.text = "give an interface and a VLAN"};
    if (count != 3 || !rj_netdev_open(&netdev, arguments[1], &fault)) {
        fprintf(stderr, "%s\n", fault.text);
        return EXIT_FAILURE;
    }
    printf("%d %d\n", rj_netdev_bond(&netdev),
           rj_netdev_has_vlan(&netdev, (int32_t)strtol(arguments[2], NULL, 10)));
    return EXIT_SUCCESS;
}
