apiVersion: v2
name: backstay
description: Finds faulty GPU nodes, takes them out of Kubernetes, and brings them back
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.27.0-0"  # a CronJob's timeZone
