# SPDX-License-Identifier: GPL-2.0-only
# The agent, on every node. docs/kubernetes.md is the guide.
apiVersion: v1
kind: Namespace
metadata:
  name: planestat
  labels:
    # The lower levels forbid the host's namespaces.
    pod-security.kubernetes.io/enforce: privileged
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: planestat
  namespace: planestat
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: planestat}
  template:
    metadata:
      labels: {app.kubernetes.io/name: planestat}
    spec:
      hostNetwork: true  # the ports
      hostPID: true  # the processes behind flows
      automountServiceAccountToken: false
      enableServiceLinks: false
      nodeSelector: {kubernetes.io/os: linux}
      tolerations:
        - {operator: Exists, effect: NoSchedule}
      containers:
        - name: agent
          image: planestat
          args: [agent]  # for Prometheus, add: --listen, "0.0.0.0:9637"
          resources:
            # There is no CPU limit: throttled inside the kernel, the agent could be holding RTNL.
            requests: {cpu: 10m, memory: 64Mi}
            limits: {memory: 512Mi}
          securityContext:
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
              # planestat.service says what each is for.
              add: [BPF, PERFMON, NET_ADMIN, SYS_PTRACE, DAC_READ_SEARCH, SYS_ADMIN, SETUID, SETGID]
            seccompProfile: {type: RuntimeDefault}
            # The default profiles forbid writing to /sys/fs/bpf, and reading other processes.
            appArmorProfile: {type: Unconfined}
            seLinuxOptions: {type: spc_t}
          volumeMounts:
            - {name: map, mountPath: /etc/planestat, readOnly: true}
            - {name: socket, mountPath: /run/planestat}
            - {name: history, mountPath: /var/lib/planestat}
            - {name: pins, mountPath: /sys/fs/bpf}
            - {name: cgroups, mountPath: /sys/fs/cgroup, readOnly: true}
            - {name: lockdown, mountPath: /sys/kernel/security, readOnly: true}
      volumes:
        - {name: map, configMap: {name: planestat, optional: true}}
        - {name: socket, hostPath: {path: /run/planestat, type: DirectoryOrCreate}}
        - {name: history, hostPath: {path: /var/lib/planestat, type: DirectoryOrCreate}}
        - {name: pins, hostPath: {path: /sys/fs/bpf, type: Directory}}
        - {name: cgroups, hostPath: {path: /sys/fs/cgroup, type: Directory}}
        - {name: lockdown, hostPath: {path: /sys/kernel/security, type: Directory}}
