# For: kube-scheduler --config scheduler.yaml. Every pod then prefers nodes that are neither slow nor at risk.
# Add the pluginConfig to your own profile if you have one. See docs/kubernetes.md.
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
clientConnection:
  kubeconfig: /etc/kubernetes/scheduler.conf
profiles:
  - schedulerName: default-scheduler
    pluginConfig:
      - name: NodeAffinity
        args:
          addedAffinity:
            preferredDuringSchedulingIgnoredDuringExecution:
              - weight: 100
                preference:
                  matchExpressions:
                    - {key: backstay/speed, operator: NotIn, values: [slow]}
                    - {key: backstay/risk, operator: NotIn, values: [raised, high]}
