# For: backstay controller --state DIR --config controller.yaml. docs/controller.md lists every key.
# All of it is optional. A value that is not marked as an example is the default.

scheduler: slurm   # an example; or kubernetes, or none
enforce: false     # it only advises until this is true
publish: false     # speed class and risk, as Slurm features or node labels; only while enforcing

# Columns become labels. The breaker goes by "rack", and a storm is explained by all of them.
# inventory: [/etc/backstay/inventory.csv]

breaker:
  fleet: 5%          # of the nodes may be out for faults, but at least one
  rack: 25%
  storm: 2%          # but at least four; so many failing within the window stop all action
  storm_window: 5m

tests:
  bootstrap: true    # test a new node if it is idle
  fabric: false      # retest a fault of the fabric with peers too

repair:
  # Examples. Each step is tried once the retest after the one before has failed. They run where the controller
  # does, as its user and without a shell. With no steps, a node is only retested.
  steps:
    - name: reset
      command: [ssh, "root@{node}", nvidia-smi, --gpu-reset]
      time_limit: 5m
    - name: reboot
      command: [ssh, "root@{node}", systemctl, reboot]
      reboots: true
  at_once: 8
  most: 3            # repairs of one node within the window
  window: 24h

repeats:
  probation: 7d      # a fault this soon after a return is a repeat
  hold: 6h           # after the first repeat, doubling with each further one

# spares:
#   count: 2
#   nodes: "gpu[121-128]"

# replacement:
#   command: [/usr/local/sbin/order-node, "{node}"]   # it may print the new node's name, and nothing else
#   labels: {rack: ""}                                # an empty value stands for any

# probe_every: 24h
# probe:
#   python: /opt/torch/bin/python

# public_url: https://backstay.example.org:9478
# webhooks:
#   - {shape: slack, url_file: /etc/backstay/slack-url}
#   - {shape: alertmanager, url: "http://alertmanager.example.org:9093"}
