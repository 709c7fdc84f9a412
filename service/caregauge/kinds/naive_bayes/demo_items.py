"""The items of the synthetic cohort.

Their subjects and Bayes factors follow Tadei et al. 2019. The wording, levels and shares are made up.
"""

from typing import NamedTuple

NOT_APPLICABLE = "does not apply"

# Each scale runs towards the answer that is commoner among cases, with each answer's share among non-cases.
_FREQUENCY = {"never": 0.6, "sometimes": 0.3, "often": 0.1}
_RARE_FREQUENCY = {"never": 0.93, "sometimes": 0.055, "often": 0.015}
_TRUTH = {"not true": 0.65, "partly true": 0.26, "true": 0.09}
_FRIENDS = {"about the same age": 0.85, "1 to 4 years older": 0.13, "5 or more years older": 0.02}
_SMOKING = {"never": 0.84, "has tried": 0.11, "regularly": 0.05}
_DINNERS = {"most days": 0.6, "some days": 0.3, "hardly ever": 0.1}
_TIMES = {"none": 0.85, "1 to 4": 0.11, "5 or more": 0.04}
_AGE = {"under 15": 0.6, "15 to 17": 0.3, "18 or over": 0.1}
_GENDER = {"male": 0.6, "female": 0.25, "both": 0.15}
_PLACE = {"at school": 0.6, "online": 0.25, "elsewhere": 0.15}
_ATTACK_PLACE = {"at school": 0.55, "outdoors": 0.35, "in a home": 0.1}

_FRIENDSHIP, _FAMILY, _STATE, _SUBSTANCES = "Friends", "Family", "Psychological state", "Substances"
_ONLINE, _PEERS = "Online violence", "Sibling or peer violence"
_VIOLENCE, _SEXUAL = "Violent experiences", "Sexual experiences"


class DemoItem(NamedTuple):
    label: str
    theme: str
    shares: dict[str, float]
    girls: float = 0.0
    """The log Bayes factor to aim for, or 0 where the paper did not select the item."""
    boys: float = 0.0
    asked_after: str | None = None
    """The item that must be answered "yes" for this one to apply."""

    @property
    def levels(self) -> list[str]:
        return [NOT_APPLICABLE, *self.shares] if self.asked_after else list(self.shares)


def _yes(share: float) -> dict[str, float]:
    return {"no": 1 - share, "yes": share}


ITEMS = {
    "alcohol_ever": DemoItem("Has drunk alcohol", _SUBSTANCES, _yes(0.3), 94.3),
    "smoking": DemoItem("Smokes", _SUBSTANCES, _SMOKING, 77.4),
    "drugs_ever": DemoItem("Has tried drugs", _SUBSTANCES, _yes(0.019), 40.7),
    "friends_age": DemoItem("Age of closest friends", _FRIENDSHIP, _FRIENDS, 53.0),
    "out_22_to_24": DemoItem("Is out between 22:00 and midnight", _FRIENDSHIP, _FREQUENCY, 70.7),
    "out_after_midnight": DemoItem("Is out after midnight", _FRIENDSHIP, _RARE_FREQUENCY, boys=35.4),
    "family_dinner": DemoItem("Eats dinner with the family", _FAMILY, _DINNERS, 26.8),
    "father_insults_earlier": DemoItem("Insulted by father, over a year ago", _FAMILY, _yes(0.15), 21.0),
    "father_pushed_earlier": DemoItem("Pushed by father, over a year ago", _FAMILY, _yes(0.05), 13.4),
    "parents_drunk_12m": DemoItem("Saw a parent drunk, past year", _FAMILY, _FREQUENCY, boys=15.3),
    "worries_6m": DemoItem("Worries a lot, past six months", _STATE, _TRUTH, 21.5),
    "prefers_adults_6m": DemoItem("Prefers adults' company, past six months", _STATE, _TRUTH, 19.3),
    "steals_6m": DemoItem("Takes others' things, past six months", _STATE, _RARE_FREQUENCY, boys=21.4),
    "harassing_phone_messages_12m": DemoItem("Harassing phone messages, past year", _ONLINE, _yes(0.06), 54.6),
    "threatening_phone_messages_12m": DemoItem("Threatening phone messages, past year", _ONLINE, _yes(0.03), 18.8),
    "bullied_by_text_12m": DemoItem("Bullied by text message, past year", _ONLINE, _yes(0.08), 18.2),
    "asked_for_images_online_12m": DemoItem("Asked online for images, past year", _ONLINE, _yes(0.07), 63.1),
    "stranger_rude_online_12m": DemoItem("A stranger was rude online, past year", _ONLINE, _yes(0.14), 47.9),
    "rumours_online_12m": DemoItem("Rumours spread online, past year", _ONLINE, _yes(0.12), 31.9),
    "online_proposition_12m": DemoItem("Propositioned online, past year", _ONLINE, _yes(0.05), 51.3, 13.6),
    "bullied": DemoItem("Has been bullied or mocked", _PEERS, _yes(0.4), 4.0, 4.0),
    "urged_to_report_bullying": DemoItem("Was urged to report it", _PEERS, _yes(0.1), 0, 10.2, "bullied"),
    "intoxicated_when_mocked": DemoItem("Was intoxicated when mocked", _PEERS, _yes(0.03), 0, 10.6, "bullied"),
    "mocker_gender": DemoItem("Gender of those who mocked", _PEERS, _GENDER, 0, 3.5, "bullied"),
    "mocking_place": DemoItem("Where the mocking took place", _PEERS, _PLACE, 0, 10.3, "bullied"),
    "appearance_remarks": DemoItem("Hurtful remarks about appearance", _PEERS, _yes(0.15), boys=10.8),
    "threatened_12m": DemoItem("Threatened, past year", _VIOLENCE, _yes(0.08), 33.9),
    "threatened_earlier": DemoItem("Threatened, over a year ago", _VIOLENCE, _yes(0.1), 34.7),
    "attacked_12m": DemoItem("Attacked, past year", _VIOLENCE, _yes(0.12), 24.3, 4.0),
    "attacked_earlier": DemoItem("Attacked, over a year ago", _VIOLENCE, _yes(0.1), 26.9),
    "told_mother_12m": DemoItem("Told mother of the attack", _FAMILY, _yes(0.3), 21.3, 0, "attacked_12m"),
    "injured_in_assault": DemoItem("Was injured in the attack", _VIOLENCE, _yes(0.1), 0, 11.6, "attacked_12m"),
    "peer_attack_place_12m": DemoItem("Where the attack took place", _PEERS, _ATTACK_PLACE, 0, 9.7, "attacked_12m"),
    "choked_or_weapon_12m": DemoItem("Choked or faced a weapon, past year", _VIOLENCE, _yes(0.015), boys=9.7),
    "robbery_12m": DemoItem("Robbed, past year", _VIOLENCE, _yes(0.025), boys=17.1),
    "theft_12m": DemoItem("Had something stolen, past year", _VIOLENCE, _yes(0.13), 21.7),
    "theft_earlier": DemoItem("Had something stolen, over a year ago", _VIOLENCE, _yes(0.18), 22.5),
    "intoxicated_during_theft": DemoItem("Was intoxicated at the theft", _VIOLENCE, _yes(0.04), 19.2, 0, "theft_12m"),
    "property_damaged": DemoItem("Had belongings damaged", _VIOLENCE, _yes(0.25), boys=4.0),
    "property_damage_perpetrator_age": DemoItem("Age of who damaged them", _VIOLENCE, _AGE, 0, 7.1, "property_damaged"),
    "peer_sexual_experience": DemoItem("Any sexual experience with a peer", _SEXUAL, _yes(0.2), 25.8, 24.9),
    "peer_noncontact_experience": DemoItem("Such experience without contact", _SEXUAL, _yes(0.1), 18.6),
    "peer_contact_count": DemoItem("Number of such experiences with contact", _SEXUAL, _TIMES, boys=9.2),
    "partner_experience": DemoItem("Such experience with a partner", _SEXUAL, _yes(0.12), 14.8, 17.2),
    "has_pet": DemoItem("Has a pet", _FAMILY, _yes(0.5)),
    "has_siblings": DemoItem("Has brothers or sisters", _FAMILY, _yes(0.85)),
    "plays_team_sport": DemoItem("Plays a team sport", _FRIENDSHIP, _FREQUENCY),
}
