"""`python -m channels_slack URL` prints the link that creates the app, before there is a token."""

import argparse

from channels_slack.account import creation_link

parser = argparse.ArgumentParser("python -m channels_slack")
parser.add_argument("url", help="the route's address: https://bot.example.com/webhooks/slack")
parser.add_argument("--name", default="Assistant", help="what the app is called in Slack")
try:
    print(creation_link(**vars(parser.parse_args())))
except ValueError as error:
    parser.error(str(error))
