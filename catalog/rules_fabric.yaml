# OpenSM. The values that tell a port are those of src/logs/fabric_tools.h.
rules:
  - glyph: ib.sm.link_change
    words: notice received
    pattern: 'Received Generic Notice type:\w+ num:128 .*?(?P<component>LID:(?P<value_lid>\w+))'
    match: 'log_trap_info: Received Generic Notice type:1 num:128 (Link state change) Producer:2 (Switch) from LID:3 TID:0x0000000000000000'
    no_match: 'log_trap_info: Received Generic Notice type:4 num:144 (CapabilityMask changed) Producer:1 (Channel Adapter) from LID:3'
    source: OpenSM 3.3.23, recorded

  - glyph: ib.sm.link_errors
    words: notice received
    pattern: 'Received Generic Notice type:\w+ num:(?:129|130) .*?(?P<component>LID:(?P<value_lid>\w+)(?: Port (?P<value_port>\d+))?)'
    match: 'log_trap_info: Received Generic Notice type:1 num:129 (Local Link integrity threshold reached) Producer:2 (Switch) from LID:3 Port 2 TID:0x01'
    no_match: 'log_trap_info: Received Generic Notice type:2 num:256 (Bad M_Key) Producer:1 (Channel Adapter) from LID:1'
    source: linux-rdma/opensm osm_trap_rcv.c

  - glyph: ib.sm.no_answer
    words: notice received
    pattern: 'Received Generic Notice type:\w+ num:131 .*?(?P<component>LID:(?P<value_lid>\w+) Port (?P<value_port>\d+))'
    match: 'log_trap_info: Received Generic Notice type:1 num:131 (Flow Control Update watchdog timer expired) Producer:2 (Switch) from LID:3 Port 2 TID:0x01'
    no_match: 'log_trap_info: Received Generic Notice type:2 num:257 (Bad P_Key) Producer:1 (Channel Adapter) from LID:1'
    source: linux-rdma/opensm osm_trap_rcv.c

  - glyph: ib.sm.notice
    words: notice reporting
    pattern: 'Reporting (?:Urgent Notice "Link state change" from switch|Generic Notice type:\w+ num:128 .*?from) (?P<component>LID[ :](?P<value_lid>\w+))(?:, GUID 0x(?P<value_guid>[[:xdigit:]]+))?'
    match: 'log_notice: Reporting Urgent Notice "Link state change" from switch LID 3, GUID 0x0000000000200001'
    no_match: 'log_notice: Reporting Informational Notice "GID out of service", GID:fe80::10:3'
    source: OpenSM 3.3.23, recorded

  - glyph: ib.sm.port_removed
    words: removed port
    pattern: 'Removed port with GUID:0x(?P<component>(?P<value_guid>[[:xdigit:]]+)) LID range \[(?P<value_lid>\w+),[^\]]*\] of node: ?(?P<value_node>.*)'
    match: 'drop_mgr_remove_port: Removed port with GUID:0x0000000000100003 LID range [5, 5] of node:n1 mlx5_0'
    no_match: 'Removed port 3 from the bridge'
    source: OpenSM 3.3.23, recorded

  - glyph: ib.sm.port_found
    words: discovered port
    pattern: 'Discovered new port with GUID:0x(?P<component>(?P<value_guid>[[:xdigit:]]+)) LID range \[(?P<value_lid>\w+),[^\]]*\] of node: ?(?P<value_node>.*)'
    match: 'state_mgr_report_new_ports: Discovered new port with GUID:0x0000000000100003 LID range [5,5] of node: n1 mlx5_0'
    no_match: 'Discovered new port on the hub'
    source: OpenSM 3.3.23, recorded

  - glyph: ib.sm.port_down
    words: changed switch down
    pattern: 'Switch (?P<component>0x(?P<value_guid>[[:xdigit:]]+) (?P<value_node>.*?) port (?P<value_port>\d+)) ?(?:\(\S+\) )?changed state from ACTIVE to DOWN'
    match: 'osm_spst_rcv_process: Switch 0x200001 leaf2 port 2 (1/2) changed state from ACTIVE to DOWN'
    no_match: 'osm_spst_rcv_process: Switch 0x200001 leaf2 port 2 changed state from DOWN to INIT'
    source: published logs of NVIDIA's builds of OpenSM

  - glyph: ib.sm.port_disabled
    words: disabling physical port
    pattern: 'Disabling physical port (?P<component>0x(?P<value_guid>[[:xdigit:]]+) num:(?P<value_port>\d+))'
    match: 'disable_port: ERR 3810: Disabling physical port 0x0000000000200001 num:2'
    no_match: 'Disabling physical port eth0'
    source: linux-rdma/opensm osm_trap_rcv.c

  - glyph: ib.sm.no_answer
    words: remote side unknown
    pattern: 'Unknown remote side for node (?P<component>0x(?P<value_guid>[[:xdigit:]]+) ?\((?P<value_node>.*)\) port (?P<value_port>\d+))'
    match: 'state_mgr_light_sweep_start: ERR 3315: Unknown remote side for node 0x0000000000200001 (leaf2) port 2. Adding to light sweep sampling list'
    no_match: 'Unknown remote side of the tunnel'
    source: the messages in OpenSM 3.3.23

  - glyph: ib.sm.no_answer
    words: mad completed error
    pattern: 'MAD completed in error \(IB_TIMEOUT\)(?:.*dest_guid 0x(?P<component>(?P<value_guid>[[:xdigit:]]+)))?'
    match: 'sm_mad_ctrl_send_err_cb: ERR 3113: MAD completed in error (IB_TIMEOUT): SubnGet(NodeInfo), attr_mod 0x0, TID 0x1713'
    no_match: 'sm_mad_ctrl_send_err_cb: ERR 3113: MAD completed in error (IB_CANCELED): SubnGet(NodeInfo)'
    source: the messages in OpenSM 3.3.23

  - glyph: ib.sm.cut_off
    words: sm port down
    pattern: '\bSM (?:port is down|PORT DOWN)'
    match: 'SM port is down'
    no_match: 'SM port is up'
    source: the messages in OpenSM 3.3.23
