# One zone. For another, replace "town" throughout. docs/operating.md makes the secrets.
apiVersion: agones.dev/v1
kind: Fleet
metadata:
  name: town
spec:
  # A zone has one lease, so a second replica could only wait for it.
  replicas: 1
  strategy:
    type: Recreate
  template:
    spec:
      container: zone
      ports:
        - name: default
          portPolicy: Dynamic
          containerPort: 4433
          protocol: UDP
      health:
        # Time to wait out the lease of a server that has hung, and to load.
        initialDelaySeconds: 30
        periodSeconds: 5
        failureThreshold: 3
      template:
        metadata:
          labels:
            hecaton-zone: town
        spec:
          terminationGracePeriodSeconds: 30
          securityContext:
            fsGroup: 1000
          containers:
            - name: zone
              image: hecaton-zone
              env:
                - { name: ZONE_HOST, value: town }
                - { name: ZONE_CONFIG, value: /settings/zone.toml }
                - name: ZONE_DB
                  valueFrom:
                    secretKeyRef: { name: zone-database, key: url }
              resources:
                requests: { cpu: "4", memory: 512Mi }
              volumeMounts:
                - { name: settings, mountPath: /settings, readOnly: true }
                - { name: keys, mountPath: /data, readOnly: true }
                - { name: hitches, mountPath: /hitches }
          volumes:
            - { name: settings, configMap: { name: zone-settings } }
            - { name: keys, secret: { secretName: zone-keys, defaultMode: 0440 } }
            - { name: hitches, emptyDir: { sizeLimit: 256Mi } }
---
# Gives the zone an address that outlasts its pod, for hand-offs.
apiVersion: v1
kind: Service
metadata:
  name: town
spec:
  type: LoadBalancer
  externalTrafficPolicy: Local
  selector:
    hecaton-zone: town
  ports:
    - { name: quic, protocol: UDP, port: 4433, targetPort: 4433 }
