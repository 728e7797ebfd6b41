# A workstation: one bond with two VLANs, and no compute plane.
planes:
  inband:
    ports: [bond0 vlan 10]              # whatever the VLAN's netdev is called
    subnets: [192.0.2.0/24]
    bond_mode: 802.3ad
    bond_members: 2
  storage:
    ports: [bond0 vlan 20]
    subnets: [198.51.100.0/24]
