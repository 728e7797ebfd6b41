# SPDX-License-Identifier: GPL-2.0-only
# For node-problem-detector's DaemonSet: gives it the command, the agent's socket and the monitor.
spec:
  template:
    spec:
      initContainers:
        - name: planestat
          image: planestat
          command: [cp, /usr/bin/planestat, /planestat]
          volumeMounts:
            - {name: planestat, mountPath: /planestat}
      containers:
        - name: node-problem-detector
          args: [--config.custom-plugin-monitor=/planestat-monitor/planestat-monitor.json]
          volumeMounts:
            - {name: planestat, mountPath: /planestat, readOnly: true}
            - {name: planestat-monitor, mountPath: /planestat-monitor, readOnly: true}
            - {name: planestat-socket, mountPath: /run/planestat, readOnly: true}
      volumes:
        - {name: planestat, emptyDir: {}}
        - {name: planestat-monitor, configMap: {name: planestat-monitor}}
        - {name: planestat-socket, hostPath: {path: /run/planestat, type: DirectoryOrCreate}}
