# DGX H100 as in BasePOD: eight InfiniBand rails, and one bond for both management and storage.
# The PCI addresses have not been checked on a machine. Compare them with planestat map init.
planes:
  oob:
    subnets: [192.0.2.224/27]
  inband:
    ports: &bond ["0000:29:00.1", "0000:aa:00.1"]
    subnets: [192.0.2.0/25]
    bond_mode: 802.3ad
    bond_members: 2
  storage:
    ports: *bond                        # the peer's subnet and the service split the two
    subnets: [198.51.100.0/24]
  compute:
    ports:                              # in the order of the GPUs
      - "0000:18:00.0"
      - "0000:40:00.0"
      - "0000:4f:00.0"
      - "0000:5e:00.0"
      - "0000:9a:00.0"
      - "0000:c0:00.0"
      - "0000:ce:00.0"
      - "0000:dc:00.0"
    link: infiniband
    speed: 400G
    width: 4
    pcie_generation: 5
    pcie_width: 16
    capacity: 3200G
    capacity_after_fault: 2800G
spare:
  - "0000:29:00.0"                      # these two are for InfiniBand storage, where there is any
  - "0000:aa:00.0"
  - "0000:0b:00.0"                      # the onboard port
  - "0000:82:00.*"                      # the optional Ethernet card
gpus: 8
