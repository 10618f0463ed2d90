#include "dpdk_driver/ethdev/netdev.h"

#include <arpa/inet.h>
#include <errno.h>
#include <net/if.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <linux/ethtool.h>
#include <linux/filter.h>
#include <linux/if_ether.h>
#include <linux/if_packet.h>
#include <linux/if_vlan.h>
#include <linux/rtnetlink.h>
#include <linux/sockios.h>

#include "dpdk_driver/port/system.h"

#define TAG_OFFSET (2 * ETH_ALEN)
#define TAG_SIZE 4

static bool ask(const struct rj_netdev *netdev, unsigned long question, struct ifreq *request)
{
    memcpy(request->ifr_name, netdev->name, sizeof(netdev->name));
    return ioctl(netdev->socket, question, request) == 0;
}

static bool ask_ethtool(const struct rj_netdev *netdev, void *question)
{
    return ask(netdev, SIOCETHTOOL, &(struct ifreq){.ifr_data = question});
}

bool rj_netdev_open(struct rj_netdev *netdev, const char *name, struct rj_fault *fault)
{
    *netdev = (struct rj_netdev){.socket = -1, .ring_socket = -1};
    int index = (int)if_nametoindex(name);
    if (index == 0) {
        return rj_fail(fault, RJ_FAULT_GENERIC,
                       "there is no interface \"%s\". `ip link` lists those of this network "
                       "namespace",
                       name);
    }
    netdev->socket = socket(AF_PACKET, SOCK_RAW | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (netdev->socket < 0) {
        rj_fault_set(fault, RJ_FAULT_GENERIC, errno, "cannot open a packet socket on %s", name);
        rj_fault_append(fault, ". Run as root, or with CAP_NET_RAW and CAP_NET_ADMIN");
        return false;
    }
    netdev->index = index;
    snprintf(netdev->name, sizeof(netdev->name), "%s", name);
    struct ifreq request = {0};
    netdev->mtu = ask(netdev, SIOCGIFMTU, &request) ? request.ifr_mtu : ETH_DATA_LEN;
    struct ethtool_drvinfo driver = {.cmd = ETHTOOL_GDRVINFO};
    netdev->is_veth = ask_ethtool(netdev, &driver) && strcmp(driver.driver, "veth") == 0;
    return true;
}

void rj_netdev_close(struct rj_netdev *netdev)
{
    if (netdev->index != 0) {
        close(netdev->socket);
    }
    netdev->index = 0;
}

bool rj_netdev_is_up(const struct rj_netdev *netdev)
{
    struct ifreq request = {0};
    if (!ask(netdev, SIOCGIFFLAGS, &request) || (request.ifr_flags & IFF_UP) == 0) {
        return false;
    }
    if (netdev->ring_socket >= 0) {
        /* Going down left an error on af_packet's socket, which would hold back the next burst. */
        int error;
        getsockopt(netdev->ring_socket, SOL_SOCKET, SO_ERROR, &error, &(socklen_t){sizeof(error)});
    }
    if (request.ifr_flags & IFF_RUNNING) {
        return true;
    }
    /* That flag may lag a second behind the carrier. This question takes a lock of the kernel's. */
    struct ethtool_value carrier = {.cmd = ETHTOOL_GLINK};
    return ask_ethtool(netdev, &carrier) && carrier.data != 0;
}

bool rj_netdev_is_gone(const struct rj_netdev *netdev)
{
    struct ifreq request = {0};
    return !ask(netdev, SIOCGIFINDEX, &request) || request.ifr_ifindex != netdev->index;
}

int rj_netdev_bond(const struct rj_netdev *netdev)
{
    struct {
        struct nlmsghdr header;
        struct ifinfomsg link;
        char attributes[16384];
    } message = {{NLMSG_LENGTH(sizeof(message.link)), RTM_GETLINK, NLM_F_REQUEST},
                 {.ifi_index = netdev->index}};
    int kernel = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE);
    ssize_t left = send(kernel, &message, message.header.nlmsg_len, 0) > 0
                       ? recv(kernel, &message, sizeof(message), 0)
                       : 0;
    rj_port_close_descriptor(&kernel);
    if (message.header.nlmsg_type != RTM_NEWLINK || (message.link.ifi_flags & IFF_SLAVE) == 0) {
        return 0;
    }
    left -= (ssize_t)NLMSG_LENGTH(sizeof(message.link));
    for (struct rtattr *attribute = (struct rtattr *)message.attributes; RTA_OK(attribute, left);
         attribute = RTA_NEXT(attribute, left)) {
        if (attribute->rta_type == IFLA_MASTER) {
            return *(const int *)RTA_DATA(attribute);
        }
    }
    return 0;
}

bool rj_netdev_has_vlan(const struct rj_netdev *netdev, int32_t vlan)
{
    struct if_nameindex *all = if_nameindex();
    bool has_vlan = false;
    for (struct if_nameindex *each = all; each != NULL && each->if_index != 0; each++) {
        struct vlan_ioctl_args tag = {.cmd = GET_VLAN_VID_CMD};
        struct vlan_ioctl_args parent = {.cmd = GET_VLAN_REALDEV_NAME_CMD};
        snprintf(tag.device1, sizeof(tag.device1), "%s", each->if_name);
        snprintf(parent.device1, sizeof(parent.device1), "%s", each->if_name);
        has_vlan |= ioctl(netdev->socket, SIOCGIFVLAN, &tag) == 0 && tag.u.VID == vlan &&
                    ioctl(netdev->socket, SIOCGIFVLAN, &parent) == 0 &&
                    strcmp(parent.u.device2, netdev->name) == 0;
    }
    if (all != NULL) {
        if_freenameindex(all);
    }
    return has_vlan;
}

bool rj_netdev_strips_vlans(const struct rj_netdev *netdev)
{
    struct ethtool_value flags = {.cmd = ETHTOOL_GFLAGS};
    return ask_ethtool(netdev, &flags) && (flags.data & ETH_FLAG_RXVLAN) != 0;
}

struct rj_netdev_queues rj_netdev_receive_queues(const struct rj_netdev *netdev)
{
    struct ethtool_channels channels = {.cmd = ETHTOOL_GCHANNELS};
    struct ethtool_rxnfc rules = {.cmd = ETHTOOL_GRXCLSRLCNT};
    ask_ethtool(netdev, &channels);
    return (struct rj_netdev_queues){
        .count = (int)rj_max(channels.combined_count + channels.rx_count, 1),
        .combined = (int)channels.combined_count,
        .is_steered = ask_ethtool(netdev, &rules) && rules.rule_cnt > 0,
    };
}

bool rj_netdev_filter(const struct rj_netdev *netdev, enum rj_netdev_filter filter,
                      const uint8_t mac[6], bool is_wanted)
{
    static const unsigned short types[] = {
        [RJ_NETDEV_MULTICAST] = PACKET_MR_MULTICAST,
        [RJ_NETDEV_UNICAST] = PACKET_MR_UNICAST,
        [RJ_NETDEV_PROMISCUOUS] = PACKET_MR_PROMISC,
    };
    struct packet_mreq request = {
        .mr_ifindex = netdev->index, .mr_type = types[filter], .mr_alen = ETH_ALEN};
    memcpy(request.mr_address, mac, ETH_ALEN);
    return setsockopt(netdev->socket, SOL_PACKET,
                      is_wanted ? PACKET_ADD_MEMBERSHIP : PACKET_DROP_MEMBERSHIP, &request,
                      sizeof(request)) == 0;
}

int64_t rj_netdev_take_ring_drops(const struct rj_netdev *netdev)
{
    struct tpacket_stats statistics = {0};
    socklen_t length = sizeof(statistics);
    if (netdev->index != 0 && netdev->ring_socket >= 0) {
        getsockopt(netdev->ring_socket, SOL_PACKET, PACKET_STATISTICS, &statistics, &length);
    }
    return statistics.tp_drops;
}

bool rj_netdev_copy_control(const struct rj_netdev *netdev, struct rj_fault *fault)
{
    enum {
        IP_PROTOCOL_OFFSET = ETH_HLEN + 9
    };
    /* The kernel has taken any VLAN tag off before this runs. */
    struct sock_filter program[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, (uint32_t)(SKF_AD_OFF + SKF_AD_PKTTYPE)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, PACKET_OUTGOING, 6, 0),
        BPF_STMT(BPF_LD | BPF_H | BPF_ABS, TAG_OFFSET),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, ETH_P_ARP, 3, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, ETH_P_IP, 0, 3),
        BPF_STMT(BPF_LD | BPF_B | BPF_ABS, IP_PROTOCOL_OFFSET),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, IPPROTO_IGMP, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, ETH_FRAME_LEN),
        BPF_STMT(BPF_RET | BPF_K, 0),
    };
    struct sock_fprog filter = {RJ_COUNT_OF(program), program};
    struct sockaddr_ll address = {
        .sll_family = AF_PACKET, .sll_protocol = htons(ETH_P_ALL), .sll_ifindex = netdev->index};
    int on = 1;
    if (setsockopt(netdev->socket, SOL_SOCKET, SO_ATTACH_FILTER, &filter, sizeof(filter)) != 0 ||
        setsockopt(netdev->socket, SOL_PACKET, PACKET_AUXDATA, &on, sizeof(on)) != 0 ||
        bind(netdev->socket, (struct sockaddr *)&address, sizeof(address)) != 0) {
        return rj_fail_os(fault, errno, "cannot listen to ARP on %s", netdev->name);
    }
    return true;
}

size_t rj_netdev_read_control(const struct rj_netdev *netdev, uint8_t *frame, size_t size)
{
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(struct tpacket_auxdata))];
    struct iovec vector = {frame, size - TAG_SIZE};
    struct msghdr message = {.msg_iov = &vector,
                             .msg_iovlen = 1,
                             .msg_control = control,
                             .msg_controllen = sizeof(control)};
    ssize_t length = recvmsg(netdev->socket, &message, 0);
    if (length < ETH_HLEN) {
        return 0;
    }
    struct tpacket_auxdata extra = {0};
    struct cmsghdr *header = CMSG_FIRSTHDR(&message);
    if (header != NULL) {
        memcpy(&extra, CMSG_DATA(header), sizeof(extra));
    }
    if ((extra.tp_status & TP_STATUS_VLAN_VALID) == 0) {
        return (size_t)length;
    }
    uint16_t tag[] = {htons(ETH_P_8021Q), htons(extra.tp_vlan_tci)};
    memmove(frame + TAG_OFFSET + TAG_SIZE, frame + TAG_OFFSET, (size_t)length - TAG_OFFSET);
    memcpy(frame + TAG_OFFSET, tag, TAG_SIZE);
    return (size_t)length + TAG_SIZE;
}
