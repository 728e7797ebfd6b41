# DGX A100 with both dual-port cards: InfiniBand for compute and storage, and a management bond.
# The PCI addresses have not been checked on a machine. Compare them with planestat map init.
planes:
  oob:
    subnets: [192.0.2.224/27]
  inband:
    ports: ["0000:61:00.1", "0000:e1:00.1"]
    subnets: [192.0.2.0/25]
    bond_members: 2
  storage:
    ports: ["0000:61:00.0", "0000:e1:00.0"]
    subnets: [198.51.100.0/24]
    link: infiniband
    speed: 200G
  compute:
    ports:                              # two rails and two GPUs share each PCIe switch
      - "0000:0c:00.0"
      - "0000:12:00.0"
      - "0000:4b:00.0"
      - "0000:54:00.0"
      - "0000:8d:00.0"
      - "0000:94:00.0"
      - "0000:ba:00.0"
      - "0000:cc:00.0"
    link: infiniband
    speed: 200G
    width: 4
    pcie_generation: 4
    pcie_width: 16
    capacity: 1600G
    capacity_after_fault: 1400G
spare: ["0000:e2:00.0"]                 # the onboard port
gpus: 8
