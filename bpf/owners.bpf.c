// SPDX-License-Identifier: GPL-2.0-only
/*
 * The socket hooks: record which process made each connection, and which
 * have opened a GPU or a verbs device.
 *
 * They run at connect, accept, bind and open, in the caller's own context, and
 * never per packet.
 */
#include <linux/in.h>
#include "process.h"
#include <bpf/bpf_endian.h>
#include <bpf/bpf_tracing.h>
#include <planestat/devices.h>

#define AF_INET6 10
#define GFP_FS 0x80
#define MINOR_BITS 20
#define NVIDIA_MAJOR 195
#define FIRST_UVERBS (231 << MINOR_BITS | 192)
#define FIXED_UVERBS 32
#define RECENT_GPU_USERS 256

/* The members read here; libbpf finds their offsets in the running kernel. */
#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct in6_addr {
	union {
		__be32 u6_addr32[4];
	} in6_u;
};

struct net {
	struct ns_common {
		unsigned int inum;
	} ns;
};

typedef struct {
	struct net *net;
} possible_net_t;

struct sock {
	struct sock_common {
		__be32 skc_daddr, skc_rcv_saddr;
		__be16 skc_dport;
		__u16 skc_num;
		unsigned short skc_family;
		possible_net_t skc_net;
		struct in6_addr skc_v6_daddr, skc_v6_rcv_saddr;
	} __sk_common;
	__u8 sk_kern_sock : 1;
	unsigned int sk_allocation;
};

struct tcp_sock {
	__u32 copied_seq, write_seq;
};

struct inode {
	__u32 i_rdev;
};

struct file {
	struct path {
		struct dentry {
			struct qstr {
				const unsigned char *name;
			} d_name;
		} * dentry;
	} f_path;
};

struct socket {
	struct sock *sk;
};
#pragma clang attribute pop

/* The inode of the agent's network namespace. */
const volatile __u32 home_netns;

/* A UDP socket's key has only a protocol and a local port. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, PS_MAX_OWNERS);
	__type(key, struct ps_tuple);
	__type(value, struct ps_socket);
} owners SEC(".maps");

/* Gives the key of the above. The agent looks within seconds, so this can be smaller. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, PS_MAX_HANDSHAKES);
	__type(key, struct ps_handshake);
	__type(value, struct ps_tuple);
} handshakes SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 64 << 10);
} notices SEC(".maps");

/* The agent clears it, and scans /proc instead. */
bool notices_were_lost;

/* CUDA opens its devices hundreds of times, and the first is the only news. */
static __u64 recent_gpu_users[RECENT_GPU_USERS];

/*
 * NVMe/TCP long made its sockets as a process would. But any storage client's must not allocate by
 * way of a file system, and no process can ask for that.
 */
static __always_inline bool is_kernels(const struct sock *sk)
{
	/* NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Assign): libbpf covers every size */
	return BPF_CORE_READ_BITFIELD(sk, sk_kern_sock) || !(sk->sk_allocation & GFP_FS);
}

static __always_inline void record_tcp(struct sock *sk, bool accepted)
{
	const struct tcp_sock *tcp = bpf_skc_to_tcp_sock(sk);
	struct ps_socket socket = { .accepted = accepted };
	const struct sock_common *c = &sk->__sk_common;
	struct ps_tuple tuple = { .protocol = IPPROTO_TCP };
	__be32 *peer = tuple.v6.peer;

	tuple.local_port = bpf_htons(c->skc_num);
	tuple.peer_port = c->skc_dport;

	if (c->skc_family == AF_INET6) {
		tuple.family = 6;
#pragma unroll
		for (int i = 0; i < 4; i++) {
			tuple.v6.local[i] = c->skc_v6_rcv_saddr.in6_u.u6_addr32[i];
			peer[i] = c->skc_v6_daddr.in6_u.u6_addr32[i];
		}
	}
	/* An IPv6 socket speaks IPv4 to a mapped address. */
	if (!tuple.family || (!peer[0] && !peer[1] && peer[2] == bpf_htonl(0xffff))) {
		__builtin_memset(&tuple.v6, 0, sizeof(tuple.v6));
		tuple.family = 4;
		tuple.v4.local = c->skc_rcv_saddr;
		tuple.v4.peer = c->skc_daddr;

		/* Loopback crosses no port, and would push others out. */
		if (bpf_ntohl(tuple.v4.peer) >> 24 == IN_LOOPBACKNET)
			return;
	}

	/* An NFS or NVMe socket does not belong to the mount that made it. */
	if (!is_kernels(sk))
		note_process(&socket.owner);
	if (tcp)
		socket.first_seq = accepted ? tcp->copied_seq : tcp->write_seq + 1;
	bpf_map_update_elem(&owners, &tuple, &socket, BPF_ANY);
	if (tcp)
		bpf_map_update_elem(&handshakes,
				    &(struct ps_handshake){ socket.first_seq, accepted }, &tuple,
				    BPF_ANY);
}

SEC("fentry/tcp_connect")
int BPF_PROG(ps_connect, struct sock *sk)
{
	record_tcp(sk, false);
	return 0;
}

/* Only these two arguments are the same in every kernel. */
SEC("fexit/inet_accept")
int BPF_PROG(ps_accept, struct socket *listener, struct socket *accepted)
{
	struct sock *sk = accepted->sk;

	if (sk)
		record_tcp(sk, true);
	return 0;
}

/* A port number alone means something only in our own namespace. The kernel's are tunnels. */
static __always_inline bool udp_key(const struct sock *sk, struct ps_tuple *tuple)
{
	tuple->protocol = IPPROTO_UDP;
	tuple->local_port = bpf_htons(sk->__sk_common.skc_num);
	return sk->__sk_common.skc_net.net->ns.inum == home_netns && !is_kernels(sk);
}

SEC("fexit/udp_lib_get_port")
int BPF_PROG(ps_udp_bind, struct sock *sk, unsigned short wanted, unsigned int hash, int error)
{
	struct ps_socket socket = { 0 };
	struct ps_tuple tuple = { 0 };

	if (error || !udp_key(sk, &tuple))
		return 0;
	note_process(&socket.owner);
	bpf_map_update_elem(&owners, &tuple, &socket, BPF_ANY);
	return 0;
}

/* The record stays, for the flows that the socket made; but it has no claim on later ones. */
SEC("fentry/udp_lib_unhash")
int BPF_PROG(ps_udp_close, struct sock *sk)
{
	struct ps_tuple tuple = { 0 };
	struct ps_socket *socket;

	if (!udp_key(sk, &tuple))
		return 0;
	socket = bpf_map_lookup_elem(&owners, &tuple);
	if (socket)
		socket->closed_ms = bpf_ktime_get_ns() / 1000000;
	return 0;
}

/* Under lockdown no name can be read, and only these devices have fixed numbers. */
static __always_inline int device_node(const struct inode *inode, const struct file *file)
{
	char name[PS_NODE_NAME] = "";
	__u32 number = inode->i_rdev;

	if (may_read_kernel) {
		bpf_probe_read_kernel_str(name, sizeof(name), file->f_path.dentry->d_name.name);
		return ps_device_node(name);
	}
	if (number >> MINOR_BITS == NVIDIA_MAJOR)
		return PS_NODE_GPU;
	return number - FIRST_UVERBS < FIXED_UVERBS ? (int)(number - FIRST_UVERBS) : PS_NODE_OTHER;
}

SEC("fexit/chrdev_open")
int BPF_PROG(ps_open, struct inode *inode, struct file *file, int error)
{
	struct ps_notice notice = { 0 };
	__u64 *recent, who;
	bool gpu;

	notice.node = error ? PS_NODE_OTHER : device_node(inode, file);
	if (notice.node == PS_NODE_OTHER)
		return 0;

	note_process(&notice.owner);
	gpu = notice.node == PS_NODE_GPU;
	who = (__u64)notice.owner.started << 32 | notice.owner.pid;
	recent = &recent_gpu_users[notice.owner.pid % RECENT_GPU_USERS];
	if (gpu && *recent == who)
		return 0;

	/* A GPU can wait for the agent's next look; a process that fails to use verbs exits at once. */
	if (bpf_ringbuf_output(&notices, &notice, sizeof(notice),
			       gpu ? BPF_RB_NO_WAKEUP : BPF_RB_FORCE_WAKEUP))
		notices_were_lost = true;
	else if (gpu)
		*recent = who;
	return 0;
}

char LICENSE[] SEC("license") = "GPL";
