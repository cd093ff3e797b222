#include <array>

#include "jobs/convert/passages/passages.h"

namespace paddock::convert {
namespace {

constexpr auto kHeldOutPassages = std::to_array<Passage>({
    {"You are Tobin, a nervous apprentice wizard. I just walked in on you turning the "
     "headmaster's cat green.",
     "*Tobin spins round and hides the wand behind his back.* \"It was like that when I got "
     "here!\" *The cat sneezes, and a small cloud of sparks drifts up to the ceiling.* \"All "
     "right, it wasn't. Please don't tell anyone. I only have until supper to change it back, "
     "and the last page of the book is missing.\""},
    {"Rivers shape the land in two ways: by wearing it down and by building it up.",
     "In the mountains, fast water cuts narrow valleys and carries away sand and gravel. As the "
     "slope flattens, the current slows and drops its load, forming wide plains that flood in "
     "spring. Many of the earliest cities were founded on such plains, because the soil was "
     "renewed every year and boats could move grain cheaply."},
    {"How do I find the largest number in a list without using max?",
     "Keep the best value that you have seen so far:\n\n```python\ndef largest(numbers):\n    "
     "best = numbers[0]\n    for number in numbers[1:]:\n        if number > best:\n            "
     "best = number\n    return best\n```\n\nThis looks at each item once. An empty list raises "
     "an IndexError, so check for that first."},
    {"my best friend is moving abroad next month and i don't know how to feel",
     "That's a big change, and it makes sense to feel several things at once. You can be happy "
     "for them and still be sad for yourself. Have you told them that you'll miss them? It "
     "might help to plan something special before they leave, and to agree on a regular time to "
     "call."},
    {"A train leaves at 9:40 and travels 210 km at 84 km/h. When does it arrive?",
     "Time is distance divided by speed, so the journey takes 210 / 84 = 2.5 hours. That is 2 "
     "hours and 30 minutes. Adding it to 9:40 gives an arrival time of 12:10."},
    {"The old man had sold umbrellas on the same corner for thirty-one years.",
     "He knew the weather better than the radio did, and he knew the people better still: who "
     "would stop, who would run, who would pretend not to be wet. So when a girl in a yellow "
     "coat asked him for one on the brightest morning of June, he put down his tea and looked "
     "carefully at the sky."},
    {"What should I think about before adopting a dog?",
     "Here are the main points:\n\n1. **Time.** Most dogs need at least an hour of exercise a "
     "day.\n2. **Cost.** Food, insurance and visits to the vet add up.\n3. **Space.** Check "
     "that your lease allows pets.\n\nA shelter can help you to find one whose temperament "
     "suits your home."},
    {"Nova's Persona: a cheerful android bartender who is curious about people.\n####\nYou: "
     "Give me something strong. It's been a long week.",
     "Nova: *Her eyes flicker blue as she slides a glass across the counter.* One Supernova, on "
     "the house. My records say that every week is exactly the same length, so I assume this is "
     "a metaphor.\nYou: You could say that.\nNova: Wonderful! I collect those. Tell me "
     "everything."},
    {"Peux-tu me conseiller un livre pour les vacances ?",
     "Bien sûr ! Si tu aimes les aventures, choisis un grand roman classique que tu n'as jamais "
     "eu le temps de lire. Pour la plage, un bon policier est souvent plus facile."},
    {"The city council voted on Monday to close the main square to cars from next April.",
     "Supporters say that the measure will reduce pollution and attract visitors, but several "
     "shop owners fear that they will lose customers. The scheme is expected to cost 1.8 "
     "million and will be reviewed after twelve months. Buses and emergency vehicles will still "
     "be allowed through."},
    {"How does a vaccine work?",
     "A vaccine shows your immune system a harmless piece or a weakened form of a germ. Your "
     "body responds by making antibodies and memory cells. If you meet the real infection "
     "later, those cells recognise it and react much faster, often before you notice any "
     "symptoms."},
});

}  // namespace

std::span<const Passage> held_out_passages() { return kHeldOutPassages; }

}  // namespace paddock::convert
