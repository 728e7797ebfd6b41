/* SPDX-License-Identifier: GPL-2.0-only */
/* systemd's notification socket. libsystemd has no static archive, and the protocol is one datagram. */
#ifndef PLANESTAT_AGENT_SUPERVISOR_H
#define PLANESTAT_AGENT_SUPERVISOR_H

/* Sends @state, as in sd_notify(3), if there is anyone to send it to. It never waits. */
void supervisor_tell(const char *state);

#endif
