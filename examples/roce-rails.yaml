# Eight lossless RoCE rails, each with a subnet and a leaf of its own, and what a handover needs.
planes:
  oob:
    subnets: [192.0.2.224/27]
    owner: Data centre operations
    permitted_sources: [192.0.2.1/32]
    permitted_services: [ipmi, 443/tcp]
  inband:
    ports: ["0000:08:00.0", "0000:08:00.1"]
    subnets: [192.0.2.0/25]
    bond_mode: 802.3ad
    bond_members: 2
    owner: Platform team
    capacity: 200G
    capacity_after_fault: 100G
  storage:
    ports: ["0000:07:00.0"]
    subnets: [198.51.100.0/24]
    owner: Storage team
  compute:
    ports: ["0000:[1-8]4:00.0"]
    subnets: [203.0.113.0/24]           # rail n has 203.0.113.(32n)/27
    cross_rail: forbid                  # there is no router between them
    link: ethernet
    speed: 400G
    mtu: 4200
    fec: rs
    pfc: [3]
    traffic_class: 106                  # DSCP 26, with ECN
    ecn: true
    global_pause: false
    switches: [leaf0*, leaf1*, leaf2*, leaf3*, leaf4*, leaf5*, leaf6*, leaf7*]
    must_not_reach: ["bmc:443"]
    owner: Network team
    telemetry: Prometheus, job "gpu-fabric"
    capacity: 3200G
    capacity_after_fault: 2800G
gpus: 8
acceptance:
  failover: {result: passed, by: Network team, date: 2027-01-02, note: pulled each bond member}
