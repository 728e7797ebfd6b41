// SPDX-License-Identifier: GPL-2.0-only
/*
 * The socket hooks: record which process made each connection.
 *
 * They run at connect, accept and bind, in the caller's own context, and never
 * per packet. They read the kernel only by direct loads, which lockdown allows.
 */
#include <linux/in.h>
#include "process.h"
#include <bpf/bpf_endian.h>
#include <bpf/bpf_tracing.h>

#define AF_INET6 10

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
	__type(value, struct ps_owner);
} owners SEC(".maps");

static __always_inline void record(const struct sock *sk, const struct ps_tuple *tuple)
{
	struct ps_owner owner = { 0 };

	/* An NFS or NVMe socket does not belong to the mount that made it. */
	/* NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Assign): libbpf covers every size */
	if (!BPF_CORE_READ_BITFIELD(sk, sk_kern_sock))
		note_process(&owner);
	bpf_map_update_elem(&owners, tuple, &owner, BPF_ANY);
}

static __always_inline void record_tcp(const struct sock *sk)
{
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
	record(sk, &tuple);
}

SEC("fentry/tcp_connect")
int BPF_PROG(ps_connect, struct sock *sk)
{
	record_tcp(sk);
	return 0;
}

/* Only these two arguments are the same in every kernel. */
SEC("fexit/inet_accept")
int BPF_PROG(ps_accept, struct socket *listener, struct socket *accepted)
{
	struct sock *sk = accepted->sk;

	if (sk)
		record_tcp(sk);
	return 0;
}

SEC("fexit/udp_lib_get_port")
int BPF_PROG(ps_udp_bind, struct sock *sk, unsigned short wanted, unsigned int hash, int error)
{
	struct ps_tuple tuple = { .protocol = IPPROTO_UDP };

	/* A port number alone means something only in our own namespace. */
	if (error || sk->__sk_common.skc_net.net->ns.inum != home_netns)
		return 0;
	tuple.local_port = bpf_htons(sk->__sk_common.skc_num);
	record(sk, &tuple);
	return 0;
}

char LICENSE[] SEC("license") = "GPL";
