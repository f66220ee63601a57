apiVersion: v2
name: tidegate
description: Tidegate's worker and chatops. Temporal is not included.
type: application
version: 0.1.0
appVersion: 0.1.0
