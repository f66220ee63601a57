# Paste this at https://api.slack.com/apps: "Create New App", "From a manifest". See docs/chat.md.
# Replace tidegate.example.com; or, with no ingress, set socket_mode_enabled and remove `url` and `request_url`.
display_information:
  name: Tidegate
  description: Suspend, approve and follow Kubernetes upgrades
features:
  bot_user:
    display_name: Tidegate
    always_online: false
  slash_commands:
    - command: /tidegate
      url: https://tidegate.example.com/slack/events
      description: Control upgrade plans
      usage_hint: status | suspend NAME WHY | resume NAME | help
      should_escape: false
oauth_config:
  scopes:
    bot:
      - commands
      # For notifications: the first with a bot token, the second with a webhook.
      - chat:write
      - incoming-webhook
settings:
  interactivity:
    is_enabled: true
    request_url: https://tidegate.example.com/slack/events
  socket_mode_enabled: false
  org_deploy_enabled: false
  token_rotation_enabled: false
