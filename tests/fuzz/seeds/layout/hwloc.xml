<?xml version="1.0" encoding="UTF-8"?>
<topology version="2.0">
  <object type="Machine" os_index="0">
    <object type="Package" os_index="0">
      <object type="NUMANode" os_index="2"/>
      <object type="NUMANode" os_index="0"/>
      <object type="Core"><object type="PU" os_index="0"/><object type="PU" os_index="2"/></object>
      <object type="Bridge" bridge_type="0-1">
        <object type="Bridge" bridge_type="1-1">
          <object type="Bridge" bridge_type="1-1">
            <object type="Bridge" bridge_type="1-1">
              <object type="PCIDev" pci_busid="0000:13:00.0" pci_type="0302 [10de:2330] [10de:16c1] a1">
                <object type="OSDev" gp_index="20" name="nvml1" osdev_type="5"/>
              </object>
            </object>
            <object type="Bridge" bridge_type="1-1">
              <object type="PCIDev" pci_busid="0000:14:00.0" pci_type="0207 [15b3:1021] [15b3:0041] 00">
                <object type="OSDev" name="ib0" osdev_type="2"/>
                <object type="OSDev" name="mlx5_0" osdev_type="3"/>
              </object>
            </object>
          </object>
        </object>
        <object type="PCIDev" pci_busid="0000:02:00.0" pci_type="0300 [1a03:2000] [1a03:2000] 52"/>
        <object type="PCIDev" pci_busid="0000:03:00.0" pci_type="0200 [8086:1521] [8086:0000] 01">
          <object type="OSDev" name="eth0" osdev_type="2"/>
        </object>
      </object>
    </object>
    <object type="Package" os_index="1">
      <object type="MemCache"><object type="NUMANode" os_index="1"/></object>
      <object type="Core"><object type="PU" os_index="1"/><object type="PU" os_index="3"/></object>
      <object type="Bridge" bridge_type="0-1">
        <object type="PCIDev" gp_index="30" pci_busid="0000:81:00.0" pci_type="0680 [10de:22a3] [10de:1796] a1"/>
        <object type="PCIDev" pci_busid="0000:82:00.0" pci_type="0302 [10de:2330] [10de:16c1] a1">
          <object type="OSDev" gp_index="21" name="nvml0" osdev_type="5"/>
        </object>
      </object>
    </object>
  </object>
  <distances2hetero nbobjs="3" kind="25" name="NVLinkBandwidth">
    <indexes>OSDev:20 OSDev:21 PCIDev:30 </indexes>
    <u64values>0 0 25000 0 0 </u64values>
    <u64values>25000 25000 25000 0 </u64values>
  </distances2hetero>
</topology>
