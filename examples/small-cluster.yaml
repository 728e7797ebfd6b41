# A few servers with the same device names: management, NFS, and one RoCE port for jobs.
planes:
  oob:
    subnets: [192.0.2.224/27]
  inband:
    ports: [eno1]
    subnets: [192.0.2.0/25]
    must_reach: ["192.0.2.1:22"]        # the head node; tried only by audit --probe
  storage:
    ports: [ens1f0]
    subnets: [198.51.100.0/24]
    must_reach: ["198.51.100.20:2049"]
  compute:
    ports: [ens2]
    subnets: [203.0.113.0/24]
    mtu: 4200
    must_not_reach: ["192.0.2.225:443"] # a BMC
spare: [eno2, ens1f1]
